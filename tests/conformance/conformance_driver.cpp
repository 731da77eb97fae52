// Reads lines of {"schema": "TEXT", "replies": ["TEXT", ...]}, and prints each line's verdicts.

#include <exception>
#include <iostream>
#include <nlohmann/json.hpp>
#include <string>

#include "conformance/checker.hpp"

int main() try {
  using namespace inferometer;
  for (std::string line; std::getline(std::cin, line);) {
    const nlohmann::json input = nlohmann::json::parse(line);
    conformance::Checker checker{{ConstraintKind::schema, input.at("schema").get<std::string>()}};
    for (const nlohmann::json& reply : input.at("replies"))
      std::cout << name_of(checker.judge(reply.get<std::string>(), false).verdict) << ' ';
    std::cout << '\n';
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
