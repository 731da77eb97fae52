#include "enforcer/schema/foreign.hpp"

#include <fmt/core.h>

namespace inferometer::enforcer {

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
  for (std::vector<std::pair<const Json*, bool>> waiting{{&values_.front(), false}}; !waiting.empty();) {
    const auto [schema, negated] = waiting.back();
    waiting.pop_back();
    if (negated ? negated_[schema->id] : seen[schema->id]) continue;
    (negated ? negated_ : seen)[schema->id] = true;
    for (const Json* item : schema->items) waiting.emplace_back(item, negated);
    const bool only_reference = json::ignores_siblings_of_ref(schema->draft) && schema->find("$ref");
    for (const Json* member : schema->members) {
      const std::string_view key = member->key();
      if (key == "$ref" && member->data.is_text()) {
        if (const Json* target = references_.find(*member)) waiting.emplace_back(target, negated);
      } else if (only_reference || json::is_foreign(key, schema->draft)) {
        continue;
      } else if (holds_named_schemas(key)) {
        for (const Json* entry : member->members) waiting.emplace_back(entry, negated);
      } else if (holds_schemas(key)) {
        const bool negates = key == "not" || key == "if" || (key == "oneOf" && member->items.size() > 1) ||
                             (key == "contains" && schema->find("maxContains") &&
                              !json::is_foreign("maxContains", schema->draft));
        waiting.emplace_back(member, negated || negates);
      }
    }
  }
}

}  // namespace inferometer::enforcer
