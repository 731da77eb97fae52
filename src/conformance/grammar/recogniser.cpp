#include "conformance/grammar/recogniser.hpp"

#include <algorithm>
#include <string>
#include <unordered_set>
#include <utility>

#include "base/utf8.hpp"
#include "conformance/checker.hpp"

namespace inferometer::conformance {
namespace {

constexpr std::size_t max_chart_items = 20'000'000;
constexpr std::size_t max_waiting_items = 4'000'000;

bool is_void(const Terminal& terminal) {
  return !terminal.regex && !terminal.negated && terminal.ranges.empty();
}

}  // namespace

// Keeps only the latest set of items, and of the earlier ones those that wait for a rule.
class Recogniser::Chart {
 public:
  explicit Chart(Recogniser& grammar) : grammar_{grammar}, latest_use_(grammar.starts_.size(), nothing) {
    wait_for(grammar.root_, {nothing, 0});
    close();
  }

  bool is_whole() const { return is_whole_; }
  bool is_spent() const { return work_ > max_chart_items || waiting_.size() > max_waiting_items; }

  // False if no sentence goes on so.
  bool read(char32_t code) {
    for (const Item item : reading_) {
      if (grammar_.has(grammar_.symbols_[item.dot].index, code)) agenda_.push_back({item.dot + 1, item.use});
    }
    if (agenda_.empty()) return false;
    reading_.clear();
    is_whole_ = false;
    first_new_use_ = static_cast<std::uint32_t>(last_waiting_.size());
    close();
    return true;
  }

 private:
  static constexpr std::uint32_t nothing = ~0U;

  // A "use" is a rule that begins at some position. An item without a dot stands for the whole text.
  struct Item {
    std::uint32_t dot, use;
  };
  struct Waiting {
    Item then;
    std::uint32_t previous;
  };

  void close() {
    while (!agenda_.empty() && !is_spent()) {
      const Item item = agenda_.back();
      agenda_.pop_back();
      ++work_;
      const Symbol symbol = grammar_.symbols_[item.dot];
      if (symbol.kind == Symbol::Kind::terminal) {
        reading_.push_back(item);
      } else if (symbol.kind == Symbol::Kind::rule) {
        wait_for(symbol.index, {item.dot + 1, item.use});
      } else if (item.use < first_new_use_) {
        for (std::uint32_t i = last_waiting_[item.use]; i != nothing; i = waiting_[i].previous)
          advance(waiting_[i].then);
      }
    }
    if (!more_seen_.empty()) more_seen_ = {};
    ++position_;
    // Where the end of a rule only ends another, it leads straight to what that one does.
    for (std::size_t use = first_new_use_; use < last_waiting_.size(); ++use) {
      Waiting& only = waiting_[last_waiting_[use]];
      if (only.previous != nothing || only.then.dot == nothing) continue;
      if (grammar_.symbols_[only.then.dot].kind != Symbol::Kind::end) continue;
      const Waiting& outer = waiting_[last_waiting_[only.then.use]];
      if (outer.previous == nothing) only.then = outer.then;
    }
  }

  void wait_for(std::uint32_t rule, Item then) {
    std::uint32_t& use = latest_use_[rule];
    if (use == nothing || use < first_new_use_) {
      use = static_cast<std::uint32_t>(last_waiting_.size());
      last_waiting_.push_back(nothing);
      for (const std::uint32_t dot : grammar_.starts_[rule]) agenda_.push_back({dot, use});
    }
    waiting_.push_back(
        {then, std::exchange(last_waiting_[use], static_cast<std::uint32_t>(waiting_.size()))});
    if (grammar_.nullable_[rule]) advance(then);
  }

  // Only an item whose dot follows a rule can come up twice.
  void advance(Item item) {
    ++work_;
    if (item.dot == nothing) {
      is_whole_ = true;
      return;
    }
    auto& [position, use] = first_seen_[item.dot];
    if (position != position_) {
      position = position_;
      use = item.use;
    } else if (use == item.use || !more_seen_.insert(std::uint64_t{item.dot} << 32U | item.use).second) {
      return;
    }
    agenda_.push_back(item);
  }

  Recogniser& grammar_;
  std::vector<Item> agenda_, reading_;
  std::vector<Waiting> waiting_;
  std::vector<std::uint32_t> last_waiting_;                                                    // By use.
  std::vector<std::uint32_t> latest_use_;                                                      // By rule.
  std::vector<std::pair<std::uint32_t, std::uint32_t>> first_seen_{grammar_.symbols_.size()};  // By dot.
  std::unordered_set<std::uint64_t> more_seen_;
  std::uint32_t first_new_use_ = 0, position_ = 1;
  std::size_t work_ = 0;
  bool is_whole_ = false;
};

Recogniser::Recogniser(Productions productions)
    : terminals_{std::move(productions.terminals)},
      ascii_(128 * terminals_.size(), -1),
      starts_(productions.rules.size()),
      root_{productions.root} {
  for (std::uint32_t rule = 0; rule < starts_.size(); ++rule) {
    for (const Symbols& alternative : productions.rules[rule]) {
      starts_[rule].push_back(static_cast<std::uint32_t>(symbols_.size()));
      symbols_.insert(symbols_.end(), alternative.begin(), alternative.end());
      symbols_.push_back({Symbol::Kind::end, rule});
    }
  }
  nullable_ = rules_that_derive(true);
  const std::vector<bool> productive = rules_that_derive(false);
  if (!productive[root_])
    throw Gap{true, "no reply can fit the grammar; give each recursive rule a way to end"};
  // Or a reply that can never be finished would pass as cut short.
  for (std::vector<std::uint32_t>& starts : starts_) {
    std::erase_if(starts, [&](std::uint32_t dot) {
      for (; symbols_[dot].kind != Symbol::Kind::end; ++dot) {
        const auto [kind, index] = symbols_[dot];
        if (kind == Symbol::Kind::rule ? !productive[index] : is_void(terminals_[index])) return true;
      }
      return false;
    });
  }
}

std::vector<bool> Recogniser::rules_that_derive(bool only_empty) const {
  struct Alternative {
    std::uint32_t rule = 0, unproven = 0;
  };
  std::vector<Alternative> alternatives(1);
  std::vector<std::vector<std::size_t>> users(starts_.size());
  std::vector<std::uint32_t> proven;
  for (const auto [kind, index] : symbols_) {
    if (kind == Symbol::Kind::end) {
      alternatives.back().rule = index;
      if (alternatives.back().unproven == 0) proven.push_back(index);
      alternatives.emplace_back();
    } else if (kind == Symbol::Kind::rule || only_empty || is_void(terminals_[index])) {
      ++alternatives.back().unproven;
      if (kind == Symbol::Kind::rule) users[index].push_back(alternatives.size() - 1);
    }
  }
  std::vector<bool> derives(starts_.size());
  while (!proven.empty()) {
    const std::uint32_t rule = proven.back();
    proven.pop_back();
    if (derives[rule]) continue;
    derives[rule] = true;
    for (const std::size_t user : users[rule]) {
      if (--alternatives[user].unproven == 0) proven.push_back(alternatives[user].rule);
    }
  }
  return derives;
}

bool Recogniser::has(std::uint32_t terminal, char32_t code) {
  std::int8_t unkept = -1;
  std::int8_t& known = code < 128 ? ascii_[std::size_t{128} * terminal + code] : unkept;
  if (known >= 0) return known == 1;
  const auto& [ranges, negated, regex] = terminals_[terminal];
  std::string text;
  if (regex) append_utf8(text, code);
  const auto holds = [&](auto range) { return range.first <= code && code <= range.second; };
  const bool found =
      regex ? regex->match(text) == Regex::Match::yes : std::ranges::any_of(ranges, holds) != negated;
  known = found ? 1 : 0;
  return found;
}

Recogniser::Result Recogniser::match(std::string_view text) {
  Chart chart{*this};
  std::size_t at = 0;
  while (at < text.size() && !chart.is_spent()) {
    const Utf8Character next = read_utf8(text.substr(at));
    if (!next.valid || !chart.read(next.code)) return {Regex::Match::no, at};
    at += next.size;
  }
  if (chart.is_spent()) return {Regex::Match::gave_up, at};
  return {chart.is_whole() ? Regex::Match::yes : Regex::Match::so_far, at};
}

}  // namespace inferometer::conformance
