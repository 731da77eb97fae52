// Reads lines of {"schema": "TEXT", "replies": ["TEXT", ...]}, and prints each line's verdicts.
// A line may have a "grammar" in place of the "schema".

#include <exception>
#include <iostream>
#include <nlohmann/json.hpp>
#include <string>

#include "conformance/checker.hpp"

int main() try {
  using namespace inferometer;
  for (std::string line; std::getline(std::cin, line);) {
    const nlohmann::json input = nlohmann::json::parse(line);
    const ConstraintKind kind = input.contains("grammar") ? ConstraintKind::grammar : ConstraintKind::schema;
    conformance::Checker checker{{kind, input.at(std::string{name_of(kind)}).get<std::string>()}};
    for (const nlohmann::json& reply : input.at("replies"))
      std::cout << name_of(checker.judge(reply.get<std::string>(), false).verdict) << ' ';
    std::cout << '\n';
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
