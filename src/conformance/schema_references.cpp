#include "conformance/schema_references.hpp"

#include <algorithm>

#include "base/names.hpp"
#include "url/url.hpp"

namespace inferometer::conformance {
namespace {

constexpr std::size_t max_address_bytes = 2'000;
constexpr const char* unnamed_document = "http://schema.invalid/";

std::string text_at(const Json& object, const char* key) {
  const Json* value = member(object, key);
  return value && value->is_string() ? value->get<std::string>() : "";
}

std::string fragment_of(const std::string& uri) {
  const std::size_t mark = uri.find('#');
  return mark == std::string::npos ? "" : percent_decoded(uri.substr(mark + 1));
}

std::string address_of(const std::string& base, const std::string& uri) {
  std::string address = uri.substr(0, std::min(uri.find('#'), max_address_bytes));
  if (address.empty() || base.size() > max_address_bytes) return base;
  if (std::string url = resolve_url(base, address); !url.empty()) return url;
  return address.find(':') < address.find('/') ? address : base.substr(0, base.rfind('/') + 1) + address;
}

const Json* at_pointer(const Json& root, const std::string& pointer) {
  try {
    return &root.at(Json::json_pointer{pointer});
  } catch (const Json::exception&) {
    return nullptr;
  }
}

}  // namespace

References::References(const Json& document)
    : document_{document}, draft_{json::draft_named(text_at(document, "$schema"), json::Draft::unstated)} {
  Resource* top = &resources_.emplace(unnamed_document, Resource{unnamed_document, &document}).first->second;
  for (std::deque<Visit> waiting{{&document, top, draft_}}; !waiting.empty();) {
    const Visit next = waiting.front();
    waiting.pop_front();
    visit(next, waiting);
  }
}

// What an unknown keyword holds may be no schema, so it waits, and gets only the names that are still free.
void References::visit(Visit place, std::deque<Visit>& waiting) {
  constexpr auto maps = name_list("$defs", "definitions", "properties", "patternProperties", "dependencies",
                                  "dependentSchemas");
  constexpr auto holders =
      name_list("allOf", "anyOf", "oneOf", "not", "if", "then", "else", "items", "prefixItems",
                "additionalItems", "contains", "additionalProperties", "propertyNames");
  constexpr auto data = name_list("const", "enum", "default", "examples");
  auto& [json, resource, draft] = place;
  if (json->is_array()) {
    for (const Json& item : *json) visit({&item, resource, draft}, waiting);
  }
  if (!json->is_object()) return;
  draft = json::draft_named(text_at(*json, "$schema"), draft);
  if (draft != draft_) other_drafts_[json] = draft;
  const bool is_top = json == &document_;
  const bool has_plain_id = !json->contains("$id") && (draft == json::Draft::v4 || is_top);
  std::string id = text_at(*json, has_plain_id ? "id" : "$id");
  if (json::ignores_siblings_of_ref(draft) && !is_top && json->contains("$ref")) id.clear();
  const std::string address = address_of(resource->address, id);
  resource = &resources_.emplace(address, Resource{address, json}).first->second;
  for (const std::string& name :
       {fragment_of(id), text_at(*json, "$anchor"), text_at(*json, "$dynamicAnchor")})
    resource->anchors.emplace(name, json);
  if (json->contains("$ref")) homes_[json] = resource;
  for (const auto& [key, value] : json->items()) {
    if (std::ranges::count(maps, key) > 0) {
      for (const Json& entry : value) visit({&entry, resource, draft}, waiting);
    } else if (std::ranges::count(holders, key) > 0) {
      visit({&value, resource, draft}, waiting);
    } else if (value.is_structured() && std::ranges::count(data, key) == 0) {
      waiting.push_back({&value, resource, draft});
    }
  }
}

json::Draft References::draft_of(const Json& schema) const {
  const auto found = other_drafts_.find(&schema);
  return found == other_drafts_.end() ? draft_ : found->second;
}

const References::Resource* References::resource_named(const Json& holder,
                                                       const std::string& reference) const {
  const auto home = homes_.find(&holder);
  const auto found =
      resources_.find(address_of(home == homes_.end() ? unnamed_document : home->second->address, reference));
  return found == resources_.end() ? nullptr : &found->second;
}

bool References::leaves_document(const Json& holder, const std::string& reference) const {
  return resource_named(holder, reference) == nullptr;
}

const Json* References::find(const Json& holder, const std::string& reference) const {
  const Resource* resource = resource_named(holder, reference);
  if (!resource) return nullptr;
  const std::string fragment = fragment_of(reference);
  if (!fragment.empty() && !fragment.starts_with('/')) {
    const auto anchor = resource->anchors.find(fragment);
    return anchor == resource->anchors.end() ? nullptr : anchor->second;
  }
  const Json* target = at_pointer(*resource->root, fragment);
  // Generated schemas often have an id at every level, and pointers from the top.
  return target || !reference.starts_with('#') ? target : at_pointer(document_, fragment);
}

}  // namespace inferometer::conformance
