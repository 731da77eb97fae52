// Lets the end-to-end tests compare our rendering with Python's. Each case on standard input is six fields
// that each end in a zero byte: the template, then the JSON of a request's messages, tools,
// chat_template_kwargs, reasoning_effort and add_generation_prompt. Each answer is a line of JSON, with
// "text" or "error".

#include <array>
#include <iostream>

#include "base/error.hpp"
#include "base/json_text.hpp"
#include "expr/chat_template.hpp"

int main() {
  using namespace inferometer;
  std::array<std::string, 6> fields;
  while (true) {
    for (std::string& field : fields) {
      if (!std::getline(std::cin, field, '\0')) return 0;
    }
    const auto& [source, messages, tools, kwargs, effort, prompt] = fields;
    try {
      const std::string variables = expr::template_variables(kwargs, effort);
      const std::string text =
          expr::ChatTemplate{{.text = source}}.render_json({messages, tools, variables}, prompt == "true");
      std::cout << R"({"text": )" << json_string(text) << "}\n";
    } catch (const Error& error) {
      std::cout << R"({"error": )" << json_string(error.what()) << "}\n";
    }
  }
}
