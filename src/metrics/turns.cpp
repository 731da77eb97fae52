#include "metrics/turns.hpp"

#include <algorithm>
#include <bit>

#include "metrics/request_figures.hpp"

namespace inferometer::metrics {
namespace {

constexpr double nanoseconds_per_second = 1e9;

// `singles` is a power of two. After 4 of them, the ranges start at 5, 9, 17...
std::uint64_t first_of_range(std::uint64_t turn, std::uint64_t singles) {
  return turn <= singles ? turn : std::bit_floor(turn - 1) + 1;
}

}  // namespace

void CacheUse::add(const Record& record) {
  const Usage& usage = record.usage;
  if (record.outcome != Outcome::success || !usage.prompt_tokens || !usage.cached_tokens) return;
  const std::int64_t prompt = std::max<std::int64_t>(*usage.prompt_tokens, 0);
  merge({static_cast<double>(std::clamp<std::int64_t>(*usage.cached_tokens, 0, prompt)),
         static_cast<double>(prompt), 1});
}

void CacheUse::merge(const CacheUse& other) {
  cached += other.cached;
  cacheable += other.cacheable;
  requests += other.requests;
}

std::optional<double> CacheUse::hit_percent() const {
  if (cacheable <= 0) return std::nullopt;
  return 100 * cached / cacheable;
}

void TurnTally::Turns::add(const Record& record) {
  last_turn = std::max(last_turn, std::uint64_t{record.turn->turn} + 1);
  if (record.outcome != Outcome::success) {
    ++(record.outcome == Outcome::failure ? counts.failures : counts.cancelled);
    return;
  }
  ++counts.count;
  counts.cache.add(record);
  const RequestFigures request = figures_of(record);
  successes.add(request);
  if (request.prompt_tokens) prompt_tokens.add(static_cast<double>(*request.prompt_tokens));
}

void TurnTally::Turns::merge(const Turns& other) {
  counts.count += other.counts.count;
  counts.failures += other.counts.failures;
  counts.cancelled += other.counts.cancelled;
  counts.cache.merge(other.counts.cache);
  successes.merge(other.successes);
  prompt_tokens.merge(other.prompt_tokens);
  last_turn = std::max(last_turn, other.last_turn);
}

TurnFigures TurnTally::Turns::figures(std::span<const double> percentiles) const {
  TurnFigures result = counts;
  static_cast<CohortFigures&>(result) = successes.figures(percentiles);
  result.prompt_tokens = prompt_tokens.stats(percentiles);
  return result;
}

std::vector<Bulk*> TurnTally::Turns::bulk() {
  std::vector<Bulk*> all{&prompt_tokens};
  successes.list_bulk(all);
  return all;
}

void TurnTally::add(const Record& record) {
  const TurnInfo& turn = *record.turn;
  turns_[first_of_range(std::uint64_t{turn.turn} + 1, single_turns)].content.add(record);
  const auto add_label = [&](const std::string& name, const std::string& value) {
    if (Turns* turns = turns_of(name, value)) {
      turns->add(record);
    } else {
      ++labels_left_out_;
    }
  };
  for (const auto& [name, value] : turn.labels) add_label(name, value);
  if (!record.tags.label.empty()) add_label("label", record.tags.label);
  grew_by(64 * (turn.labels.size() + 1));
  if (turn.turn > 0) wait_.add(static_cast<double>(turn.wait.count()));
  history_.with_live_replies += turn.history.live_replies > 0 ? 1 : 0;
  history_.with_recorded_replies += turn.history.recorded_replies > 0 ? 1 : 0;
  history_.with_dropped_messages += turn.history.dropped_messages > 0 ? 1 : 0;
  history_.cut += turn.history.cut ? 1 : 0;
}

void TurnTally::merge(const TurnTally& other) {
  const auto merge_into = [&](Turns& ours, const Shelved<Turns>& theirs) {
    Turns whole = other.shelf_.whole(theirs);
    ours.merge(whole);
    grew_by(Shelf::bytes_of(whole.bulk()));
  };
  for (const auto& [first, theirs] : other.turns_) merge_into(turns_[first].content, theirs);
  for (const auto& [name, values] : other.labels_) {
    for (const auto& [value, theirs] : values) {
      if (Turns* ours = turns_of(name, value)) {
        merge_into(*ours, theirs);
      } else {
        labels_left_out_ += theirs.content.counts.requests();
      }
    }
  }
  labels_left_out_ += other.labels_left_out_;
  wait_.merge(other.wait_);
  history_.with_live_replies += other.history_.with_live_replies;
  history_.with_recorded_replies += other.history_.with_recorded_replies;
  history_.with_dropped_messages += other.history_.with_dropped_messages;
  history_.cut += other.history_.cut;
}

TurnTally::Turns* TurnTally::turns_of(const std::string& name, const std::string& value) {
  auto& values = labels_[name];
  return values.size() < max_values || values.contains(value) ? &values[value].content : nullptr;
}

void TurnTally::grew_by(std::size_t about_bytes) {
  shelf_.grew_by(about_bytes, [&](const auto& visit) {
    for (auto& [first, turns] : turns_) visit(turns);
    for (auto& [name, values] : labels_) {
      for (auto& [value, turns] : values) visit(turns);
    }
  });
}

std::vector<TurnRange> TurnTally::ranges(std::uint64_t singles, std::span<const double> percentiles) const {
  std::vector<TurnRange> found;
  for (auto next = turns_.begin(); next != turns_.end();) {
    const std::uint64_t first = first_of_range(next->first, singles);
    Turns range;
    for (; next != turns_.end() && first_of_range(next->first, singles) == first; ++next)
      range.merge(shelf_.whole(next->second));
    found.push_back({first, range.last_turn, range.figures(percentiles)});
  }
  return found;
}

TurnBreakdown TurnTally::figures(std::span<const double> percentiles) const {
  constexpr std::size_t few = 12;
  TurnBreakdown breakdown;
  breakdown.by_turn = ranges(single_turns, percentiles);
  breakdown.by_few_turns = turns_.size() <= few ? breakdown.by_turn : ranges(4, percentiles);
  for (const auto& [name, values] : labels_) {
    for (const auto& [value, turns] : values)
      breakdown.by_label.push_back({{name, value}, shelf_.whole(turns).figures(percentiles)});
  }
  breakdown.labels_left_out = labels_left_out_;
  breakdown.wait = wait_.stats(percentiles, nanoseconds_per_second);
  breakdown.history = history_;
  return breakdown;
}

}  // namespace inferometer::metrics
