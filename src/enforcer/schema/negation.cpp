#include "enforcer/schema/negation.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "enforcer/interner.hpp"

namespace inferometer::enforcer {
namespace {

// The bound of the numbers on its other side. One past 64 bits may have been rounded and moved inward.
Bound beyond(Bound bound, double outward) {
  if (bound.value < 0x1p64L && bound.value >= -0x1p63L) return {bound.value, !bound.strict};
  return {std::nextafter(std::nextafter(static_cast<double>(bound.value), outward), outward), true};
}

std::vector<Counts> counts_outside(Counts counts) {
  std::vector<Counts> outside;
  if (counts.min > 0) outside.push_back({0, counts.min - 1});
  if (counts.max != none) outside.push_back({counts.max + 1, none});
  return outside;
}

class Negator {
 public:
  Negator(const Schema& schema, Role role, SchemaStore& store)
      : schema_{schema}, role_{role}, store_{store} {}

  Terms ways() && {
    if (schema_.types != types::all) add({.types = types::all & ~schema_.types});
    negate_scalars();
    if ((schema_.types & types::array) != 0) negate_arrays();
    if ((schema_.types & types::object) != 0) negate_objects();
    for (const Term part : schema_.parts) ways_.push_back(no(part));
    for (const Choice& choice : schema_.choices) negate(choice);
    std::erase(ways_, nothing);
    return std::move(ways_);
  }

 private:
  Term no(Term term) const { return opposite(term, role_); }
  void add(Schema way) { ways_.push_back(store_.add(std::move(way))); }

  void negate_scalars() {
    if (schema_.constants) add({.excluded = *schema_.constants});
    const auto& [low, high] = schema_.interval;
    if (low) add({.types = types::number, .interval = {std::nullopt, beyond(*low, -HUGE_VAL)}});
    if (high) add({.types = types::number, .interval = {beyond(*high, HUGE_VAL), std::nullopt}});
    for (const Step& step : schema_.steps)
      add({.types = types::number, .steps = {{step.keyword, !step.negated}}});
    for (const Counts length : counts_outside(schema_.length))
      add({.types = types::string, .length = length});
    for (const TextRule& rule : schema_.texts) add({.types = types::string, .texts = {rule.negation()}});
  }

  void negate_arrays() {
    for (const Counts items : counts_outside(schema_.items)) add({.types = types::array, .items = items});
    const auto listed = static_cast<std::uint32_t>(schema_.first_items.size());
    for (std::uint32_t i = 0; i < listed; ++i) {
      if (schema_.first_items[i] == anything) continue;
      Terms items(i, anything);
      items.push_back(no(schema_.first_items[i]));
      add({.types = types::array, .items = {i + 1}, .first_items = std::move(items)});
    }
    if (schema_.later_items == nothing) {
      add({.types = types::array, .items = {listed + 1}});
    } else if (schema_.later_items != anything) {
      add({.types = types::array, .quotas = {{schema_.place, no(schema_.later_items), {1}, listed}}});
    }
    for (const Quota& quota : schema_.quotas) {
      for (const Counts count : counts_outside(quota.count)) {
        if (count.max == 0 && quota.from == 0)
          add({.types = types::array, .later_items = no(quota.item)});
        else
          add({.types = types::array, .quotas = {{quota.place, quota.item, count, quota.from}}});
      }
    }
    if (schema_.unique && role_ != Role::rival)
      add({.types = types::array, .items = {2}, .not_unique = schema_.unique});
  }

  void negate_objects() {
    Terms wrong_required;
    Terms wrong_optional;
    std::vector<std::string_view> required = schema_.required;
    sort_unique(required);
    std::set<std::string_view> covered;
    for (const auto& [name, value] : schema_.properties) {
      if (!std::ranges::binary_search(required, name)) {
        wrong_optional.push_back(store_.having(name, no(value)));
      } else if (role_ == Role::rival) {  // Leaving the key out is the plainer way, so the two stay apart.
        wrong_required.push_back(store_.having(name, no(value)));
      } else {
        add({.types = types::object, .properties = {{name, no(value)}}});
        covered.insert(name);
      }
    }
    for (const std::string_view name : schema_.required) {
      if (!covered.contains(name)) ways_.push_back(store_.lacking(name));
    }
    for (const Terms* more : {&wrong_required, &wrong_optional})
      ways_.insert(ways_.end(), more->begin(), more->end());
    for (const Counts keys : counts_outside(schema_.keys)) {
      const bool may_refuse = keys.min > 0 && role_ != Role::rival;
      add({.types = types::object,
           .keys = keys,
           .key_count = may_refuse ? schema_.place->find("maxProperties") : nullptr});
    }
    Schema other_keys;
    for (const auto& [rule, value] : schema_.patterns) {
      add_witness(store_.add({.texts = {rule}}), no(value));
      other_keys.texts.push_back(rule.negation());
    }
    if (schema_.additional) {
      for (const auto& property : schema_.properties)
        other_keys.excluded.push_back({types::string, property.first});
      add_witness(store_.add(std::move(other_keys)), no(*schema_.additional));
    }
    add_witness(no(schema_.names), anything);
  }

  void add_witness(Term key, Term value) {
    if (key != nothing && value != nothing)
      add({.types = types::object, .witness = Witness{key, value, role_}});
  }

  void negate(const Choice& choice) {
    const Terms& terms = choice.terms;
    if (choice.kind == Choice::Kind::condition) {
      if (terms[1] != anything) ways_.push_back(store_.all_of({terms[0], no(terms[1])}));
      if (terms[2] != anything) ways_.push_back(store_.all_of({no(terms[0]), no(terms[2])}));
      return;
    }
    Terms none_of_them;
    for (const Term branch : terms) none_of_them.push_back(no(branch));
    ways_.push_back(store_.all_of(std::move(none_of_them)));
    for (auto first = terms.begin(); choice.kind == Choice::Kind::one && first + 1 < terms.end(); ++first)
      add({.parts = {*first}, .choices = {{Choice::Kind::any, {first + 1, terms.end()}}}});
  }

  const Schema& schema_;
  Role role_;
  SchemaStore& store_;
  Terms ways_;
};

}  // namespace

// The schemas that this makes are never negated in turn: the opposite of a negation is the schema itself.
Terms ways_to_fail(const Schema& schema, Role role, SchemaStore& store) {
  return Negator{schema, role, store}.ways();
}

}  // namespace inferometer::enforcer
