#pragma once

#include <string_view>

namespace inferometer::conformance {

using FormatTest = bool (*)(std::string_view text);

// For a value of JSON Schema's `format`. Null if there is no test.
FormatTest format_test(std::string_view format);

}  // namespace inferometer::conformance
