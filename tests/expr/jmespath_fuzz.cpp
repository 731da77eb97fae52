#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "base/error.hpp"
#include "base/utf8.hpp"
#include "expr/jmespath/interpreter.hpp"

// The input is an expression, and after a zero byte, the JSON to search.
// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace inferometer::expr::jmespath;
  constexpr std::string_view usual =
      R"({"a": [{"b": 1, "c": "é"}, {"b": -2.5, "c": ""}, [null, true]], "d": {}})";
  constexpr std::uint64_t max_steps = 100'000;
  const std::string_view input{reinterpret_cast<const char*>(data), size};
  const std::size_t end = input.find('\0');
  try {
    const Expression expression{input.substr(0, end)};
    expression.reach();
    const auto document = from_json(end == std::string_view::npos ? usual : input.substr(end + 1));
    const Value result = expression.search(document.value_or(Value{}), max_steps);
    if (!inferometer::is_valid_utf8(input)) return 0;
    if (const auto again = from_json(result.compact()); !again || !are_equal(*again, result)) std::abort();
  } catch (const inferometer::Error&) {
    return 0;
  }
  return 0;
}
