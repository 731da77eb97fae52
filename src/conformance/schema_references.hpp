#pragma once

#include <deque>
#include <map>
#include <string>

#include "conformance/schema.hpp"
#include "json/schema_draft.hpp"

namespace inferometer::conformance {

// The places in one document that a `$ref` can name: by pointer, `$id` or anchor.
class References {
 public:
  explicit References(const Json& document);

  json::Draft draft_of(const Json& schema) const;  // By the nearest `$schema`.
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
    json::Draft draft;
  };

  void visit(Visit place, std::deque<Visit>& waiting);
  const Resource* resource_named(const Json& holder, const std::string& reference) const;

  const Json& document_;
  json::Draft draft_;
  std::map<const Json*, json::Draft> other_drafts_;
  std::map<std::string, Resource> resources_;
  std::map<const Json*, const Resource*> homes_;  // Of the schemas that have a `$ref`.
};

}  // namespace inferometer::conformance
