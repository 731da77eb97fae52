// Lets the end-to-end tests compare our JMESPath with Python's. Each line of standard input is a JSON array
// of an expression and a document. Each answer is a line of JSON: "refused", "failed", or "value" with
// "reach".

#include <iostream>

#include "base/error.hpp"
#include "base/json_text.hpp"
#include "expr/jmespath/expression.hpp"

namespace {

using namespace inferometer;
using namespace inferometer::expr::jmespath;

Value reach_of(const Expression& expression) {
  Array parts;
  for (const auto& [path, with_contents] : expression.reach()) {
    parts.emplace_back(Array{Value{Array(path.begin(), path.end())}, Value{with_contents}});
  }
  return Value{std::move(parts)};
}

std::string answer(const Array& question) {
  std::string stage = "refused";
  try {
    const Expression expression{question.at(0).string()};
    stage = "failed";
    return to_json(
        Value{Object{{"value", expression.search(question.at(1))}, {"reach", reach_of(expression)}}});
  } catch (const Error& error) {
    return "{" + json_string(stage) + ":" + json_string(error.what()) + "}";
  }
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): a malformed question should end the test.
int main() {
  for (std::string line; std::getline(std::cin, line);) {
    std::cout << answer(from_json(line).value_or(Value{}).array()) << '\n';
  }
}
