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
  Value parts = json::list();
  for (const auto& [path, with_contents] : expression.reach()) {
    Value keys = json::list();
    for (const std::string& key : path) keys.add(json::text(key));
    parts.add(json::list({keys, json::boolean(with_contents)}));
  }
  return parts;
}

std::string answer(const std::vector<Value>& question) {
  std::string stage = "refused";
  try {
    const Expression expression{question.at(0).text};
    stage = "failed";
    return json::object({{"value", expression.search(question.at(1))}, {"reach", reach_of(expression)}})
        .compact();
  } catch (const Error& error) {
    return "{" + json_string(stage) + ":" + json_string(error.what()) + "}";
  }
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): a malformed question should end the test.
int main() {
  for (std::string line; std::getline(std::cin, line);) {
    std::cout << answer(from_json(line).value_or(Value{}).children) << '\n';
  }
}
