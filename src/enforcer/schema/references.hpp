#pragma once

#include <deque>
#include <map>
#include <string>

#include "enforcer/limits.hpp"
#include "enforcer/schema/json.hpp"

namespace inferometer::enforcer {

// Whether a keyword applies a schema, or a list of them; or one for each name.
bool holds_schemas(std::string_view key);
bool holds_named_schemas(std::string_view key);

// Finds what a `$ref` names within one document, by pointer, `$id` or anchor. Nothing is ever fetched.
class References {
 public:
  References(const Json& root, Budget& budget) : root_{root}, budget_{budget} {}

  const Json* find(const Json& ref_keyword);  // Null if it leads nowhere.
  const Json& resolve(const Json& ref_keyword);

 private:
  using Places = std::deque<std::pair<const Json*, std::string>>;  // Each with its base URI.

  const Json* resource_named(const Json& ref_keyword);
  const Json& resource_of(const Json& schema) const;
  std::string base_of(const Json& schema) const;
  void find_names(const Json& schema, std::string base, Places& doubtful);
  const Json* named(const std::string& uri);

  const Json& root_;
  Budget& budget_;
  std::map<std::string, const Json*> names_;  // Filled when first needed.
};

}  // namespace inferometer::enforcer
