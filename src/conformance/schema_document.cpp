#include "conformance/schema_document.hpp"

#include <nlohmann/json.hpp>
#include <string>
#include "url/url.hpp"

namespace inferometer::conformance {

const Json* member(const Json& object, const char* key) {
  const auto found = object.find(key);
  return found == object.end() ? nullptr : &*found;
}

bool is_pointer(std::string_view reference) { return reference == "#" || reference.starts_with("#/"); }

const Json* resolve(const Json& base, std::string_view reference) {
  try {
    return &base.at(Json::json_pointer{percent_decoded(reference.substr(1))});
  } catch (const Json::exception&) {
    return nullptr;
  }
}

}  // namespace inferometer::conformance
