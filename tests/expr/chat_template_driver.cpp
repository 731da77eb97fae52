// Lets the end-to-end tests compare our rendering with Python's. Each case on standard input is five fields
// that each end in a zero byte: the template, messages, tools, variables, and "1" for a generation prompt.
// Each answer is a line of JSON, with "text" or "error".

#include <array>
#include <iostream>

#include "core/error.hpp"
#include "core/json_text.hpp"
#include "expr/chat_template.hpp"

int main() {
  using namespace inferometer;
  std::array<std::string, 5> fields;
  while (true) {
    for (std::string& field : fields) {
      if (!std::getline(std::cin, field, '\0')) return 0;
    }
    const auto& [source, messages, tools, variables, prompt] = fields;
    try {
      const std::string text =
          expr::ChatTemplate{{.text = source}}.render_json({messages, tools, variables}, prompt == "1");
      std::cout << R"({"text": )" << json_string(text) << "}\n";
    } catch (const Error& error) {
      std::cout << R"({"error": )" << json_string(error.what()) << "}\n";
    }
  }
}
