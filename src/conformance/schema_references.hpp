#pragma once

#include <deque>
#include <map>
#include <string>

#include "conformance/schema.hpp"

namespace inferometer::conformance {

// The places in one document that a `$ref` can name: by pointer, `$id` or anchor.
class References {
 public:
  explicit References(const Json& document);

  // Up to draft 7, the other keywords beside a `$ref` mean nothing.
  bool stand_alone() const { return stand_alone_; }
  bool leaves_document(const Json& holder, const std::string& reference) const;
  // Null if it leads nowhere.
  const Json* find(const Json& holder, const std::string& reference) const;

 private:
  struct Resource {
    std::string address;
    const Json* root;
    std::map<std::string, const Json*> anchors;
  };
  struct Visit {
    const Json* json;
    Resource* resource;
  };

  void visit(Visit place, std::deque<Visit>& waiting);
  const Resource* resource_named(const Json& holder, const std::string& reference) const;

  const Json& document_;
  bool stand_alone_ = false, has_plain_ids_ = false;
  std::map<std::string, Resource> resources_;
  std::map<const Json*, const Resource*> homes_;  // Of the schemas that have a `$ref`.
};

}  // namespace inferometer::conformance
