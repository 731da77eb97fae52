#pragma once

#include <cstdint>
#include <string_view>

// What differs between the drafts of JSON Schema.
namespace inferometer::json {

// With none stated, the keywords of all drafts count.
enum class Draft : std::uint8_t { v4, v6, v7, v2019, v2020, unstated };

// By the text of a `$schema`. One that names no draft leaves that of the schema around it.
constexpr Draft draft_named(std::string_view uri, Draft outer) {
  const auto has = [&](std::string_view part) { return uri.find(part) != std::string_view::npos; };
  if (has("/draft-07")) return Draft::v7;
  if (has("/draft-06")) return Draft::v6;
  if (has("/draft-0")) return Draft::v4;
  if (has("/2019-09")) return Draft::v2019;
  return has("/2020-12") ? Draft::v2020 : outer;
}

constexpr bool ignores_siblings_of_ref(Draft draft) { return draft <= Draft::v7; }

// Whether only other drafts have this keyword.
constexpr bool is_foreign(std::string_view key, Draft draft) {
  if (draft == Draft::unstated) return false;
  if (key == "const" || key == "contains" || key == "propertyNames") return draft < Draft::v6;
  if (key == "if" || key == "then" || key == "else") return draft < Draft::v7;
  if (key == "dependentRequired" || key == "dependentSchemas" || key == "minContains" || key == "maxContains")
    return draft < Draft::v2019;
  if (key == "prefixItems") return draft < Draft::v2020;
  return key == "dependencies" && draft > Draft::v7;
}

}  // namespace inferometer::json
