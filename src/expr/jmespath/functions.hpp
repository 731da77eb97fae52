#pragma once

#include <string_view>

#include "expr/jmespath/interpreter.hpp"

namespace inferometer::expr::jmespath {

// Throws Fault unless the function exists and takes arguments like those of `call`.
const Function& resolve_function(std::string_view name, const Node& call);

// Throws Fault for an argument of the wrong type.
Value call_function(Interpreter& interpreter, const Node& call, const Value& current);

Value values_of(const Object& members);

}  // namespace inferometer::expr::jmespath
