#include "enforcer/schema/schema.hpp"

namespace inferometer::enforcer {

std::size_t Schema::weight() const {
  std::size_t sum =
      1 + parts.size() + first_items.size() + 4 * (excluded.size() + required.size() + properties.size());
  for (const Choice& choice : choices) sum += choice.terms.size();
  return sum;
}

Term SchemaStore::of_types(Types types) {
  const auto [entry, is_new] = by_types_.try_emplace(types);
  if (is_new) entry->second = add({.types = types, .names_type = true});
  return entry->second;
}

Term SchemaStore::all_of(Terms terms) {
  return terms.size() == 1 ? terms.front() : add({.parts = std::move(terms)});
}

Term SchemaStore::having(std::string_view name, Term value) {
  if (value == nothing) return nothing;
  const auto [entry, is_new] = by_member_.try_emplace({name, value});
  if (is_new)
    entry->second = add({.types = types::object, .required = {name}, .properties = {{name, value}}});
  return entry->second;
}

Term SchemaStore::lacking(std::string_view name) {
  const auto [entry, is_new] = by_member_.try_emplace({name, nothing});
  if (is_new) entry->second = add({.types = types::object, .properties = {{name, nothing}}});
  return entry->second;
}

}  // namespace inferometer::enforcer
