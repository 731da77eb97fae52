#pragma once

#include <cstdint>

#include "enforcer/schema/json.hpp"

// The vocabulary of JSON Schema, one schema at a time.
namespace inferometer::enforcer {

using Types = std::uint32_t;

namespace types {
constexpr Types null = 1, boolean = 2, integer = 4, fraction = 8, string = 16, array = 32, object = 64;
constexpr Types number = integer | fraction, all = 127;
}  // namespace types

Types type_of(const Json& value);
Types named_types(const Json& type_keyword);

// False for an annotation. Refuses a keyword that is malformed or unsupported, but not for its subschemas.
bool check_keyword(const Json& keyword);

bool is_schema(const Json& value);

}  // namespace inferometer::enforcer
