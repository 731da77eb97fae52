#pragma once

#include <string>

#include "enforcer/schema/facts.hpp"

namespace inferometer::enforcer {

// One way to fit some terms, with every choice made.
struct Case {
  Facts facts;
  std::vector<const Witness*> witnesses;  // Those that fall to keys which are not listed.
};

// Splits terms into cases, and says which values they allow where those are few or regular.
class Cases {
 public:
  Cases(SchemaStore& store, Reasoner& reasoner, Texts& texts, bool open_properties, Budget& budget)
      : store_{store},
        reasoner_{reasoner},
        texts_{texts},
        open_properties_{open_properties},
        budget_{budget} {}

  std::vector<Case> of(const Terms& terms, Types types = types::all);
  const Automaton& strings_of(Term term);
  // Sorted. Nothing if they are too many, or not all scalars.
  std::optional<std::vector<Scalar>> scalars_of(const Terms& terms, Types types = types::all);
  // Whether the options rule out keys that these facts neither list nor match by a pattern.
  bool closes(const Facts& facts) const {
    return !open_properties_ && facts.any(&Schema::lists_keys) && !facts.any(&Schema::additional);
  }

 private:
  class Search;
  bool add_integers(const Facts& facts, std::vector<Scalar>& scalars);

  SchemaStore& store_;
  Reasoner& reasoner_;
  Texts& texts_;
  bool open_properties_;
  Budget& budget_;
  std::map<Term, Automaton> strings_;
  std::deque<std::string> spellings_;  // Of scalars that the schema does not spell out.
};

// Of null, false and true, those that the facts allow.
std::vector<Scalar> literals_in(const Facts& facts);

}  // namespace inferometer::enforcer
