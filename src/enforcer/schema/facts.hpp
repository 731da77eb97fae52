#pragma once

#include <memory>
#include <unordered_map>

#include "enforcer/interner.hpp"
#include "enforcer/schema/reader.hpp"
#include "enforcer/schema/texts.hpp"

// What several schemas demand of one value together.
namespace inferometer::enforcer {

struct Facts {
  std::vector<const Schema*> schemas;  // With their parts.
  Types types = types::all;
  std::shared_ptr<const std::vector<Scalar>> constants;  // If set, the only values left.
  Interval interval;
  Counts length, items, keys;
  // Where validators differ, output must please them all. To show that no value fits, it must please none.
  bool lenient = false;

  bool may_be(Types some) const { return (types & some) != 0; }
  bool any(auto member) const {
    return std::ranges::any_of(schemas,
                               [&](const Schema* schema) { return static_cast<bool>(schema->*member); });
  }
  template <class T>
  std::vector<T> all(std::vector<T> Schema::* list) const {
    std::vector<T> found;
    for (const Schema* schema : schemas)
      found.insert(found.end(), (schema->*list).begin(), (schema->*list).end());
    return found;
  }
  std::size_t weight() const;
  bool excludes(const Scalar& value) const;
  Terms of_item(std::size_t index) const;
  std::size_t listed_items() const;
  std::vector<std::string_view> listed_keys() const;  // Sorted.
  [[noreturn]] void refuse_alternatives() const;      // As too many, with the place that they come from.
};

// What the schemas among some facts leave to be decided.
struct Agenda {
  std::vector<const Choice*> choices;
  Terms failed, rivals;
  std::vector<const Witness*> witnesses;

  void add(const Agenda& more);
};

// The constant that a value must be, or must have at a key. It tells most branches of a oneOf apart at a
// glance.
struct Tag {
  std::optional<std::string_view> key;
  Scalar value;

  bool rules_out(const Tag& other) const { return key == other.key && value != other.value; }
};

class Reasoner {
 public:
  Reasoner(SchemaReader& reader, Texts& texts, Budget& budget)
      : reader_{reader}, texts_{texts}, budget_{budget} {}

  void add(Term term, Facts& facts, Agenda& agenda);
  bool holds(Term term, const Facts& facts);  // Because it was added.
  Terms of_property(const Facts& facts, std::string_view name);
  const Terms& ways_to_fail(Term negated);
  std::optional<Tag> tag_of(Term term);

  // Certainly no value of another type fits.
  Types possible_types(Terms terms);
  Types possible_types(const Facts& facts, const Agenda& agenda, std::size_t depth = 2);
  Types possible_types_with(Term term, Facts facts, std::size_t depth = 2);

 private:
  void include(Term term, Facts& facts, Agenda& agenda, std::size_t depth = 0);
  void drop_contradictions(Facts& facts, std::size_t known_before);
  bool fits(const TextRule& rule, std::string_view text, bool lenient);
  bool admits(const Schema& schema, const Scalar& value, bool lenient);
  Facts lenient_facts(const Terms& terms, Agenda& agenda);
  bool object_is_possible(const Facts& facts);
  bool array_is_possible(const Facts& facts);

  SchemaReader& reader_;
  Texts& texts_;
  Budget& budget_;
  std::unordered_map<Term, Terms> ways_to_fail_;
  Interner<Term> asked_;
  std::vector<Types> answers_;
  std::size_t nesting_ = 0;
};

// Sorts, and leaves out what says nothing.
void tidy(Terms& terms);

}  // namespace inferometer::enforcer
