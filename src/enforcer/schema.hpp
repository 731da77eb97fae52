#pragma once

#include <string_view>

#include "enforcer/grammar.hpp"
#include "inferometer/enforcer.hpp"

namespace inferometer::enforcer {

// The grammar is not yet measured. Throws Error.
Grammar compile_schema(std::string_view schema, const JsonOptions& options);

}  // namespace inferometer::enforcer
