#include "enforcer/schema/cases.hpp"

#include <algorithm>
#include <cmath>

namespace inferometer::enforcer {
namespace {

template <class T>
T take_last(std::vector<T>& list) {
  const T last = list.back();
  list.pop_back();
  return last;
}

}  // namespace

// The ways to fail each rival of a oneOf multiply. Any but the plainest way is a detour, and a search may
// limit how many of those one case takes. It gives up if they are too many in all.
class Cases::Search {
 public:
  Search(Cases& cases, std::size_t all_detours)
      : cases_{cases}, reasoner_{cases.reasoner_}, detours_left_{all_detours} {}

  struct Path {
    Facts facts;
    Agenda agenda;
    std::size_t detours = 0, depth = 0;
    std::vector<const Witness*> unlisted;
  };

  std::optional<std::vector<Case>> run(Path path) && {
    follow(std::move(path));
    if (gave_up_) return std::nullopt;
    return std::move(found_);
  }

 private:
  void follow(Path path) {
    if (++path.depth > max_nesting) refuse_over_limit("one value", max_nesting, "choices and conditions");
    Agenda& agenda = path.agenda;
    // Rivals wait until the most is known, since most then turn out to be ruled out already.
    for (bool settled = true; settled;) {
      if (path.facts.types == 0 || gave_up_) return;
      if (!agenda.failed.empty()) {
        settled = fail(take_last(agenda.failed), path);
      } else if (!agenda.choices.empty()) {
        settled = choose(*take_last(agenda.choices), path);
      } else if (!agenda.rivals.empty()) {
        settled = fail(take_last(agenda.rivals), path);
      } else if (!agenda.witnesses.empty()) {
        settled = find_key(*take_last(agenda.witnesses), path);
      } else {
        if (found_.size() == max_alternatives) path.facts.refuse_alternatives();
        cases_.budget_.spend(path.facts.weight());
        found_.push_back({std::move(path.facts), std::move(path.unlisted)});
        return;
      }
    }
  }

  // The path with these terms too, unless that is plainly impossible.
  std::optional<Path> with(const Path& path, std::initializer_list<Term> terms) {
    cases_.budget_.spend(20 + path.facts.schemas.size() + path.agenda.choices.size() +
                         path.agenda.rivals.size() / 4);
    Facts facts = path.facts;
    Agenda more;
    for (const Term term : terms) reasoner_.add(term, facts, more);
    facts.types = reasoner_.possible_types(facts, more, 0);
    if (facts.types == 0) return std::nullopt;
    Path next{std::move(facts), path.agenda, path.detours, path.depth, path.unlisted};
    next.agenda.add(more);
    return next;
  }

  void add_rival(Term branch, Path& path) {
    if (role_of(branch) == Role::fits && branch != anything)
      path.agenda.rivals.push_back(opposite(branch, Role::rival));
    else
      reasoner_.add(opposite(branch), path.facts, path.agenda);
  }

  // This and the next three return true if `path` goes on, and false once they have followed its branches.
  bool choose(const Choice& choice, Path& path) {
    const Terms& terms = choice.terms;
    if (choice.kind == Choice::Kind::condition) return weigh_condition(terms, path);
    const auto is_known = [&](Term term) { return reasoner_.holds(term, path.facts); };
    if (choice.kind == Choice::Kind::any && std::ranges::any_of(terms, is_known)) return true;
    std::vector<std::optional<Tag>> tags(choice.kind == Choice::Kind::one ? terms.size() : 0);
    for (std::size_t i = 0; i < tags.size(); ++i) tags[i] = reasoner_.tag_of(terms[i]);
    for (std::size_t i = 0; i < terms.size(); ++i) {
      std::optional<Path> next = with(path, {terms[i]});
      if (!next) continue;
      cases_.budget_.spend(tags.size());
      for (std::size_t other = 0; other < tags.size(); ++other) {
        const std::optional<Tag>& own = tags[i];
        const std::optional<Tag>& theirs = tags[other];
        if (other != i && !(own && theirs && own->rules_out(*theirs))) add_rival(terms[other], *next);
      }
      follow(std::move(*next));
    }
    return false;
  }

  bool weigh_condition(const Terms& terms, Path& path) {
    if (terms[2] == anything && reasoner_.possible_types_with(opposite(terms[1]), path.facts) == 0)
      return true;
    std::optional<Path> met = with(path, {terms[0], terms[1]});
    std::optional<Path> unmet = with(path, {opposite(terms[0]), terms[2]});
    if (met && unmet) follow(std::move(*met));
    if (met || unmet) path = std::move(unmet ? *unmet : *met);
    return met || unmet;
  }

  bool fail(Term negated, Path& path) {
    if (reasoner_.holds(opposite(negated), path.facts)) return false;
    const Types shared = reasoner_.possible_types_with(opposite(negated), path.facts);
    if (shared == 0) return true;
    cases_.budget_.spend(path.facts.weight() + reasoner_.ways_to_fail(negated).size());
    if (path.facts.may_be(~shared)) {
      Path apart = path;
      apart.facts.types &= ~shared;
      follow(std::move(apart));
      path.facts.types &= shared;
    }
    const bool is_rival = role_of(negated) == Role::rival;
    const bool keeps_keys = is_rival && cases_.closes(path.facts);
    const std::vector<std::string_view> listed =
        keeps_keys ? path.facts.listed_keys() : std::vector<std::string_view>{};
    Types served = 0;
    for (const Term way : reasoner_.ways_to_fail(negated)) {
      const Schema& schema = cases_.store_[way];
      if (role_of(way) == Role::fits) {
        if (is_rival && path.detours == 0 && is_detour(schema.types & path.facts.types, served)) continue;
        const auto is_listed = [&](std::string_view name) {
          return std::ranges::binary_search(listed, name);
        };
        if (keeps_keys && (served & types::object) != 0 && !std::ranges::all_of(schema.required, is_listed))
          continue;
      }
      if (std::optional<Path> next = with(path, {way})) follow_way(std::move(*next), is_rival, served);
    }
    return false;
  }

  bool find_key(const Witness& witness, Path& path) {
    if (!path.facts.may_be(types::object)) return true;
    cases_.budget_.spend(path.facts.weight());
    const Automaton& keys = cases_.strings_of(witness.key);
    const auto serves = [&](std::string_view name) {
      cases_.budget_.spend(5 + name.size());
      return keys.matches(codes_in_schema(name));
    };
    if (witness.value == anything && std::ranges::any_of(path.facts.all(&Schema::required), serves))
      return true;
    const bool is_rival = witness.role == Role::rival;
    Types served = 0;
    for (const std::string_view name : path.facts.listed_keys()) {
      if (is_rival && path.detours == 0 && served != 0) break;
      if (!serves(name)) continue;
      if (std::optional<Path> next = with(path, {cases_.store_.having(name, witness.value)}))
        follow_way(std::move(*next), is_rival, served);
    }
    const auto is_shut = [](const Schema* schema) {
      return schema->additional == nothing && schema->patterns.empty();
    };
    if (std::ranges::any_of(path.facts.schemas, is_shut) || (served != 0 && cases_.closes(path.facts)))
      return false;
    path.unlisted.push_back(&witness);
    follow_way(std::move(path), is_rival, served);
    return false;
  }

  static bool is_detour(Types types, Types served) {
    return (types & ~served) == 0 && (types & ~(types::array | types::object)) == 0;
  }

  // `served` has the types for which an earlier way led to a case.
  void follow_way(Path path, bool is_rival, Types& served) {
    if (is_rival && is_detour(path.facts.types, served)) {
      if (path.detours == 0) return;
      --path.detours;
      gave_up_ = gave_up_ || detours_left_-- == 0;
    }
    const std::size_t before = found_.size();
    follow(std::move(path));
    for (const Case& one : std::span{found_}.subspan(before)) served |= one.facts.types;
  }

  Cases& cases_;
  Reasoner& reasoner_;
  std::size_t detours_left_;
  bool gave_up_ = false;
  std::vector<Case> found_;
};

std::vector<Case> Cases::of(const Terms& terms, Types types) {
  Search::Path start{.facts = {.types = types}};
  for (const Term term : terms) reasoner_.add(term, start.facts, start.agenda);
  for (const std::size_t detours : {max_detours, std::size_t{1}}) {
    start.detours = detours;
    if (auto found = Search{*this, max_detours}.run(start)) return std::move(*found);
  }
  start.detours = 0;
  return *Search{*this, 0}.run(std::move(start));
}

const Automaton& Cases::strings_of(Term term) {
  if (const auto found = strings_.find(term); found != strings_.end()) return found->second;
  std::optional<Automaton> result;
  for (const Case& one : of({term}, types::string)) {
    const Facts& facts = one.facts;
    Automaton strings;
    if (facts.constants) {
      std::vector<std::u32string> texts;
      for (const Scalar& value : *facts.constants) texts.push_back(codes_in_schema(value.text));
      strings = one_of(std::move(texts), budget_);
    } else {
      strings = texts_.fitting(facts.all(&Schema::texts), facts.length.min, facts.all(&Schema::excluded));
      if (facts.length.max != none) strings = both(strings, at_most(facts.length.max, budget_), budget_);
    }
    result = result ? either(*result, strings, budget_) : std::move(strings);
  }
  return strings_[term] = result ? std::move(*result) : one_of({}, budget_);
}

bool Cases::add_integers(const Facts& facts, std::vector<Scalar>& scalars) {
  const auto& [low, high] = facts.interval;
  if (!low || !high || high->value - low->value > max_keys || std::abs(low->value) > 0x1p53L) return false;
  const std::vector<Step> steps = facts.all(&Schema::steps);
  for (auto number = static_cast<std::int64_t>(low->value); static_cast<long double>(number) <= high->value;
       ++number) {
    budget_.spend(10 + facts.schemas.size());
    const Scalar value{types::integer, spellings_.emplace_back(std::to_string(number)),
                       static_cast<long double>(number)};
    if (facts.interval.contains(value.number) && !facts.excludes(value) &&
        std::ranges::all_of(steps, [&](const Step& step) { return step.allows(value.text); }))
      scalars.push_back(value);
  }
  return true;
}

std::optional<std::vector<Scalar>> Cases::scalars_of(const Terms& terms, Types types) {
  std::vector<Scalar> scalars;
  for (const Case& one : of(terms, types)) {
    const Facts& facts = one.facts;
    if (!facts.constants && (facts.may_be(~(types::null | types::boolean | types::integer)) ||
                             (facts.may_be(types::integer) && !add_integers(facts, scalars))))
      return std::nullopt;
    for (const Scalar& value : facts.constants ? *facts.constants : literals_in(facts)) {
      if (facts.may_be(value.type)) scalars.push_back(value);
    }
  }
  sort_unique(scalars);
  if (scalars.size() > max_keys) return std::nullopt;
  return scalars;
}

std::vector<Scalar> literals_in(const Facts& facts) {
  std::vector<Scalar> literals{{types::null, "null"}, {types::boolean, "false"}, {types::boolean, "true"}};
  std::erase_if(literals,
                [&](const Scalar& value) { return !facts.may_be(value.type) || facts.excludes(value); });
  return literals;
}

}  // namespace inferometer::enforcer
