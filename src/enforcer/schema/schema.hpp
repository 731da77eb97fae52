#pragma once

#include <compare>
#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "enforcer/schema/keywords.hpp"
#include "enforcer/schema/numbers.hpp"

// Schemas of every draft in one form, which can also hold the negation of each.
namespace inferometer::enforcer {

enum class Role : std::uint8_t {
  fits,
  fails,
  rival  // Fails, as the other branches of a oneOf must. Rare ways to do so may be left out.
};

// A schema's number, and the role in which it applies to a value.
using Term = std::uint32_t;
using Terms = std::vector<Term>;

constexpr Term anything = 0, nothing = 1;
constexpr Role role_of(Term term) { return static_cast<Role>(term % 4); }
constexpr Term opposite(Term term, Role role = Role::fails) {
  if (role_of(term) != Role::fits) return term - term % 4;
  return term == anything ? nothing : term + static_cast<Term>(role);
}

struct Counts {
  std::uint32_t min = 0, max = none;

  bool contains(std::size_t count) const { return count >= min && count <= max; }
  void narrow(Counts other) { *this = {std::max(min, other.min), std::min(max, other.max)}; }
};

// Compared as JSON Schema does: 1 and 1.0 are the same.
struct Scalar {
  Types type;
  std::string_view text;
  long double number = 0;

  bool is_number() const { return (type & types::number) != 0; }
  bool operator<(const Scalar& other) const {
    if (type != other.type) return type < other.type;
    return is_number() ? number < other.number : text < other.text;
  }
  bool operator==(const Scalar& other) const { return !(*this < other) && !(other < *this); }
};

// A `pattern`, a `format`, or a key of `patternProperties`.
struct TextRule {
  const Json* place;
  std::string_view source;
  bool is_format = false, negated = false;

  TextRule negation() const { return {place, source, is_format, !negated}; }
};

struct Choice {
  enum class Kind : std::uint8_t { any, one, condition };
  Kind kind;
  Terms terms;  // The branches; or if, then and else.
};

// So many of the items from the index `from` on must fit `item`.
struct Quota {
  const Json* place;
  Term item;
  Counts count{1};
  std::uint32_t from = 0;
};

// Some member must have such a key and such a value.
struct Witness {
  Term key, value;
  Role role;
};

// All that is set must hold. What is about one type says nothing about the others.
struct Schema {
  const Json* place = nullptr;
  Types types = types::all;
  bool names_type = false, lists_keys = false;  // Its author wrote `type`, or `properties`.
  Terms parts;
  std::vector<Choice> choices;

  std::optional<std::vector<Scalar>> constants;  // Sorted, as is `excluded`.
  std::vector<Scalar> excluded;
  Interval interval;
  std::vector<Step> steps;
  Counts length;
  std::vector<TextRule> texts;

  Counts items;
  Terms first_items;
  Term later_items = anything;
  std::vector<Quota> quotas;
  const Json* unique = nullptr;
  const Json* not_unique = nullptr;

  Counts keys;
  const Json* key_count = nullptr;  // What to refuse if `keys.min` cannot be enforced.
  std::vector<std::string_view> required;
  std::vector<std::pair<std::string_view, Term>> properties;  // Sorted.
  std::vector<std::pair<TextRule, Term>> patterns;
  std::optional<Term> additional;
  Term names = anything;
  std::optional<Witness> witness;

  std::size_t weight() const;  // The work of going through its lists.
};

// The terms of the schemas that are made in the course of compiling, and of those that are read.
class SchemaStore {
 public:
  explicit SchemaStore(Budget& budget) : budget_{budget} { schemas_.emplace_back(); }

  Schema& operator[](Term term) { return schemas_[term / 4]; }
  Term add(Schema schema) {
    budget_.spend(40 + schema.weight());
    schemas_.push_back(std::move(schema));
    return static_cast<Term>(4 * (schemas_.size() - 1));
  }

  Term of_types(Types types);
  Term all_of(Terms terms);
  // An object that has this key, with such a value.
  Term having(std::string_view name, Term value);
  Term lacking(std::string_view name);

 private:
  Budget& budget_;
  std::deque<Schema> schemas_;
  std::map<Types, Term> by_types_;
  std::map<std::pair<std::string_view, Term>, Term> by_member_;
};

}  // namespace inferometer::enforcer
