#pragma once

#include <deque>
#include <map>
#include <string>

#include "enforcer/limits.hpp"
#include "enforcer/schema/json.hpp"

namespace inferometer::enforcer {

// Finds what a `$ref` names within one document, by pointer, `$id` or anchor. Nothing is ever fetched.
class References {
 public:
  References(const Json& root, Budget& budget);

  // Up to draft 7, the other keywords beside a `$ref` mean nothing.
  bool stand_alone() const { return stand_alone_; }
  const Json& resolve(const Json& ref_keyword);

 private:
  using Places = std::deque<std::pair<const Json*, std::string>>;  // Each with its base URI.

  const Json* id_of(const Json& schema) const;
  const Json& resource_of(const Json& schema) const;
  std::string base_of(const Json& schema) const;
  void find_names(const Json& schema, std::string base, Places& doubtful);
  const Json* named(const std::string& uri);

  const Json& root_;
  Budget& budget_;
  bool stand_alone_ = false, plain_id_ = false;
  std::map<std::string, const Json*> names_;  // Filled when first needed.
};

}  // namespace inferometer::enforcer
