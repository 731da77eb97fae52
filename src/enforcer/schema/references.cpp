#include "enforcer/schema/references.hpp"

#include <algorithm>
#include <filesystem>

#include "base/among.hpp"
#include "base/number.hpp"
#include "base/text.hpp"

namespace inferometer::enforcer {
namespace {

constexpr std::size_t max_uri_bytes = 2'000;

// One step of a JSON pointer in a URI.
std::string unescaped(std::string_view step) {
  std::string result;
  for (std::size_t i = 0; i < step.size(); ++i) {
    const std::string_view rest = step.substr(i);
    if (rest.starts_with("~0") || rest.starts_with("~1")) {
      result += step[++i] == '0' ? '~' : '/';
    } else if (const auto byte = parse_number<unsigned char>(rest.substr(1, 2), 16);
               byte && rest.size() >= 3 && rest[0] == '%') {
      result += static_cast<char>(*byte);
      i += 2;
    } else {
      result += step[i];
    }
  }
  return result;
}

const Json* child(const Json& parent, const std::string& key) {
  if (!parent.data.is_list()) return parent.find(key);
  const std::size_t index = parse_number<std::size_t>(key).value_or(parent.items.size());
  return index < parent.items.size() && parent.items[index]->data.key == key ? parent.items[index] : nullptr;
}

const Json* follow(const Json* at, std::string_view pointer) {
  while (at && !pointer.empty()) {
    const std::string_view step = pointer.substr(1, pointer.find('/', 1) - 1);
    pointer.remove_prefix(step.size() + 1);
    at = child(*at, unescaped(step));
  }
  return at;
}

// The part before any "#", and the part after it.
std::pair<std::string_view, std::string_view> split_fragment(std::string_view uri) {
  const std::size_t mark = std::min(uri.find('#'), uri.size());
  return {uri.substr(0, mark), uri.substr(std::min(mark + 1, uri.size()))};
}

// As RFC 3986 resolves a reference, without its fragment.
std::string absolute(const std::string& base, std::string_view reference) {
  std::string relative{split_fragment(reference).first};
  if (base.size() + relative.size() > max_uri_bytes)
    refuse_over_limit(R"(an "$id" or "$ref")", max_uri_bytes, "bytes");
  if (relative.empty()) return base;
  if (relative.find(':') < relative.find('/')) return relative;
  const std::size_t slashes = base.find("//");
  if (relative.starts_with("//")) return base.substr(0, base.find(':') + 1) + relative;
  const std::size_t path =
      slashes == std::string::npos ? 0 : std::min(base.find('/', slashes + 2), base.size());
  const std::filesystem::path folder = std::filesystem::path{base.substr(path)}.parent_path();
  return base.substr(0, path) + ("/" / folder / relative).lexically_normal().string();
}

const Json* id_of(const Json& schema) {
  if (json::ignores_siblings_of_ref(schema.draft) && schema.parent && schema.find("$ref")) return nullptr;
  const Json* id = schema.find("$id");
  if (!id && (schema.draft == json::Draft::v4 || !schema.parent)) id = schema.find("id");
  return id && id->data.is_text() ? id : nullptr;
}

}  // namespace

bool holds_schemas(std::string_view key) {
  return is_among(key, {"allOf", "anyOf", "oneOf", "not", "if", "then", "else", "items", "prefixItems",
                        "additionalItems", "contains", "additionalProperties", "propertyNames"});
}

bool holds_named_schemas(std::string_view key) {
  return is_among(key, {"properties", "patternProperties", "dependencies", "dependentSchemas"});
}

const Json& References::resource_of(const Json& schema) const {
  const Json* at = &schema;
  for (; at->parent; at = at->parent) {
    budget_.spend(2);
    if (const Json* id = id_of(*at); id != nullptr && !split_fragment(id->data.text).first.empty()) break;
  }
  return *at;
}

std::string References::base_of(const Json& schema) const {
  const Json& resource = resource_of(schema);
  const Json* id = id_of(resource);
  std::string base = absolute(resource.parent ? base_of(*resource.parent) : "/", id ? id->data.text : "");
  budget_.spend(20 + base.size());
  return base;
}

void References::find_names(const Json& schema, std::string base, Places& doubtful) {
  const Json* id = id_of(schema);
  if (id) base = absolute(base, id->data.text);
  budget_.spend(base.size() / 8);
  names_.emplace(base, &schema);
  if (id) names_.emplace(base + '#' + std::string{split_fragment(id->data.text).second}, &schema);
  for (const Json* item : schema.items) find_names(*item, base, doubtful);
  for (const Json* member : schema.members) {
    const std::string_view key = member->key();
    if (is_among(key, {"$anchor", "$dynamicAnchor"})) {
      names_.emplace(base + '#' + member->data.text, &schema);
    } else if (holds_named_schemas(key) || key == "$defs" || key == "definitions") {
      for (const Json* entry : member->members) find_names(*entry, base, doubtful);
    } else if (holds_schemas(key)) {
      find_names(*member, base, doubtful);
    } else if (!member->data.children.empty() && !is_among(key, {"const", "enum", "default", "examples"})) {
      doubtful.emplace_back(member, base);
    }
  }
}

const Json* References::named(const std::string& uri) {
  // What an unknown keyword holds, as OpenAPI's "components" does, gets only the names that are left.
  for (Places places(names_.empty() ? 1 : 0, {&root_, "/"}); !places.empty(); places.pop_front())
    find_names(*places.front().first, places.front().second, places);
  const auto found = names_.find(uri);
  return found == names_.end() ? nullptr : found->second;
}

const Json* References::resource_named(const Json& ref_keyword) {
  const std::string_view address = split_fragment(ref_keyword.data.text).first;
  const Json& holder = *ref_keyword.parent;
  return address.empty() ? &resource_of(holder) : named(absolute(base_of(holder), address));
}

const Json* References::find(const Json& ref_keyword) {
  const auto [address, fragment] = split_fragment(ref_keyword.data.text);
  const Json* resource = resource_named(ref_keyword);
  if (!resource) return nullptr;
  const bool is_pointer = fragment.empty() || fragment.starts_with('/');
  const Json* target =
      is_pointer ? follow(resource, fragment) : named(base_of(*resource) + '#' + std::string{fragment});
  // Generators put an id on every subschema, and still mean "#" to be the document.
  if (!target && is_pointer && address.empty()) target = follow(&root_, fragment);
  return target;
}

const Json& References::resolve(const Json& ref_keyword) {
  if (const Json* target = find(ref_keyword)) return *target;
  ref_keyword.refuse("(" + excerpt(ref_keyword.data.text, 100) + ") " +
                     (resource_named(ref_keyword) ? "points to nothing"
                                                  : "must point into this schema, as \"#/$defs/name\" does"));
}

}  // namespace inferometer::enforcer
