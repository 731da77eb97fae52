#pragma once

#include <cstdint>

#include "enforcer/json.hpp"

// The vocabulary of JSON Schema, one schema at a time.
namespace inferometer::enforcer {

using Types = std::uint32_t;

namespace types {
constexpr Types null = 1, boolean = 2, integer = 4, fraction = 8, string = 16, array = 32, object = 64;
constexpr Types number = integer | fraction, all = 127;
}  // namespace types

Types type_of(const Json& value);
Types named_types(const Json& type_keyword);

// Refuses a keyword of `schema` that is malformed or cannot be enforced. Does not look into subschemas.
void check_keywords(const Json& schema);

const Json& resolve(const Json& ref_keyword);

}  // namespace inferometer::enforcer
