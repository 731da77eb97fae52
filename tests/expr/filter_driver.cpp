// Lets the end-to-end tests compare our filters with Python. The first line of standard input is a record,
// and each further line a filter. Each answer is a line: "True", "False", "refused" or "failed".

#include <iostream>
#include <string>

#include "base/error.hpp"
#include "expr/lambda/filter.hpp"

// NOLINTNEXTLINE(bugprone-exception-escape): any other exception should end the test.
int main() {
  std::string record;
  std::getline(std::cin, record);
  for (std::string line; std::getline(std::cin, line);) {
    const char* answer = "refused";
    try {
      const inferometer::expr::lambda::Filter filter{line};
      answer = "failed";
      std::cout << (filter.keeps(record) ? "True" : "False") << '\n';
    } catch (const inferometer::Error&) {
      std::cout << answer << '\n';
    }
  }
}
