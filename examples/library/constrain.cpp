// Prints the tokens of a text, up to the first that a JSON Schema would not have let a model write.

#include <inferometer/enforcer.hpp>
#include <inferometer/tokenizer.hpp>
#include <iostream>

int main(int count, char** arguments) try {
  using namespace inferometer;
  if (count != 4) {
    std::cerr << "usage: constrain TOKENIZER_JSON SCHEMA TEXT\n";
    return 2;
  }
  const Tokenizer tokenizer = Tokenizer::from_file(arguments[1]);
  Matcher matcher{TokenIndex{tokenizer, {}}, Constraint::json_schema(arguments[2])};
  for (const TokenId token : tokenizer.encode(arguments[3], SpecialTokens::omit)) {
    if (!matcher.accept(token)) {
      std::cout << "refused: " << tokenizer.token_bytes(token) << '\n';
      return 1;
    }
    std::cout << token << ' ';
  }
  std::cout << (matcher.may_end() ? "complete\n" : "incomplete\n");
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
