#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string_view>

// Finds things in a schema's JSON.
namespace inferometer::conformance {

using Json = nlohmann::json;

// Null if there is none.
const Json* member(const Json& object, const char* key);

// Whether a `$ref` is of the form "#/a/b".
bool is_pointer(std::string_view reference);
// Null if such a one leads nowhere.
const Json* resolve(const Json& base, std::string_view reference);

}  // namespace inferometer::conformance
