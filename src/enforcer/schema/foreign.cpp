#include "enforcer/schema/foreign.hpp"

#include <fmt/core.h>

namespace inferometer::enforcer {
namespace {

// Whether a value may have to fail a schema that the keyword holds.
bool negates(const Json& keyword) {
  const std::string_view key = keyword.key();
  const Json& schema = *keyword.parent;
  if (key == "contains")
    return schema.find("maxContains") != nullptr && !json::is_foreign("maxContains", schema.draft);
  return key == "not" || key == "if" || (key == "oneOf" && keyword.items.size() > 1);
}

}  // namespace

void ForeignKeywords::check(const Json& keyword) {
  if (!json::is_foreign(keyword.key(), keyword.parent->draft)) return;
  const auto refuse = [&](const char* where) {
    keyword.refuse(fmt::format(
        R"(is not in the draft that "$schema" names, so it cannot be enforced {}; name a draft that has it)",
        where));
  };
  const Json* items = keyword.parent->find("items");
  if (keyword.key() == "prefixItems" && items != nullptr &&
      (items->is(false) || !items->data.children.empty()))
    refuse(R"(beside "items")");
  if (negated_.empty()) find_negated();
  if (negated_[keyword.parent->id]) refuse(R"(under "not", "oneOf", "if" or a capped "contains")");
}

void ForeignKeywords::find_negated() {
  negated_.resize(values_.size());
  std::vector<bool> seen(values_.size());
  for (Visits waiting{{&values_.front(), false}}; !waiting.empty();) {
    const auto [schema, negated] = waiting.back();
    waiting.pop_back();
    if (negated ? negated_[schema->id] : seen[schema->id]) continue;
    (negated ? negated_ : seen)[schema->id] = true;
    for (const Json* item : schema->items) waiting.emplace_back(item, negated);
    const bool only_reference =
        json::ignores_siblings_of_ref(schema->draft) && schema->find("$ref") != nullptr;
    for (const Json* member : schema->members) {
      if (only_reference ? member->key() == "$ref" : !json::is_foreign(member->key(), schema->draft))
        follow(*member, negated, waiting);
    }
  }
}

void ForeignKeywords::follow(const Json& keyword, bool negated, Visits& waiting) {
  if (keyword.key() == "$ref" && keyword.data.is_text()) {
    if (const Json* target = references_.find(keyword)) waiting.emplace_back(target, negated);
  } else if (holds_named_schemas(keyword.key())) {
    for (const Json* entry : keyword.members) waiting.emplace_back(entry, negated);
  } else if (holds_schemas(keyword.key())) {
    waiting.emplace_back(&keyword, negated || negates(keyword));
  }
}

}  // namespace inferometer::enforcer
