#include <cstddef>
#include <cstdint>
#include <string_view>

#include "expr/chat_preparation.hpp"
#include "expr/jinja/interpreter.hpp"
#include "expr/jinja/syntax.hpp"

// The input is a template, and after a zero byte, the JSON of its messages.
// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace inferometer::expr;
  using namespace jinja;
  const std::string_view input{reinterpret_cast<const char*>(data), size};
  const std::size_t end = input.find('\0');
  try {
    const Template program = parse(input.substr(0, end));
    Interpreter interpreter{program, 100'000};
    interpreter.define("eos_token", Value::string("</s>"));
    const Value messages = from_json(end == std::string_view::npos ? R"([{"role": "user", "content": "é"}])"
                                                                   : input.substr(end + 1));
    interpreter.define("messages", prepared_messages(messages, {content_form_of(program)}));
    interpreter.render();
  } catch (const Fault&) {
    return 0;
  }
  return 0;
}
