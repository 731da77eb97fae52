#include "model/token_placement.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>
#include <numeric>
#include <span>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"

namespace inferometer {
namespace {

// The share of a reply's tokens by which two counts of them may differ.
constexpr double tolerance = 0.1;
// The share that may have come before the first chunk unseen, and so the most by which that can skew TPOT.
constexpr double most_unseen = 0.05;
// Prose has about four. Text with fewer than this may not be all that the server counted.
constexpr double least_bytes_a_token = 2.5;

double real(std::int64_t count) { return static_cast<double>(count); }

bool is_negligible(std::int64_t tokens, std::int64_t total) {
  return real(tokens) <= std::max(1.0, tolerance * real(total));
}

// Adds `tokens` to the chunks in proportion to `weights`. False if those are all zero.
bool deal(std::int64_t tokens, std::span<const std::int64_t> weights, std::span<Chunk> chunks) {
  const double whole = std::accumulate(weights.begin(), weights.end(), 0.0);
  if (whole <= 0) return false;
  double so_far = 0;
  std::int64_t dealt = 0;
  for (std::size_t i = 0; i < chunks.size(); ++i) {
    so_far += real(weights[i]);
    const std::int64_t due = std::llround(real(tokens) * so_far / whole);
    chunks[i].tokens += static_cast<std::uint32_t>(due - std::exchange(dealt, due));
  }
  return true;
}

class Placement {
 public:
  Placement(Record& record, const TokenClues& clues, std::int64_t total)
      : record_{record}, clues_{clues}, total_{total} {}

  // False if the pace cannot be known.
  bool run() {
    if (record_.chunks.empty()) {
      take_blanks();
      return true;
    }
    // What the text holds by our tokenizer, which the server may have split otherwise.
    const std::int64_t beyond_one = record_.client_output_tokens.value_or(0) - std::ssize(record_.chunks);
    std::vector<Chunk> estimate = record_.chunks;
    deal(std::clamp<std::int64_t>(beyond_one, 0, total_), clues_.surplus, estimate);
    for (std::size_t i = 0; i < estimate.size(); ++i)
      surplus_.push_back(record_.client_output_tokens ? estimate[i].tokens - 1 : clues_.surplus[i]);

    if (!leave_out_hidden_reasoning()) return false;
    if (!record_.usage.completion_tokens && has_unexplained_blanks()) return false;
    // A proxy may split tokens, but so many chunks more often mean that the count is false.
    if (missing() < 0) return is_negligible(-missing(), total_) || is_confirmed_by_text();
    if (missing() == 0 || take_blanks()) return true;
    return record_.client_output_tokens ? place_by_tokenizer() : place_by_bytes();
  }

 private:
  std::span<Chunk> paced() { return std::span{record_.chunks}.subspan(record_.paced_from); }
  std::span<const std::int64_t> surplus() const { return std::span{surplus_}.subspan(record_.paced_from); }

  std::int64_t missing() {
    return std::accumulate(paced().begin(), paced().end(), total_,
                           [](std::int64_t left, const Chunk& chunk) { return left - chunk.tokens; });
  }

  // The end-of-text token is counted, and has no text.
  bool may_end_unseen() const { return record_.finish_reason != "length"; }

  bool is_confirmed_by_text() const {
    const auto ours = record_.client_output_tokens;
    return ours && is_negligible(std::abs(*ours - total_), total_);
  }

  // Reasoning that is hidden or only summarized leaves the answer alone to be timed.
  bool leave_out_hidden_reasoning() {
    const std::int64_t reasoning =
        std::clamp<std::int64_t>(record_.usage.reasoning_tokens.value_or(0), 0, total_);
    if (reasoning == 0 || !record_.usage.completion_tokens) return true;
    const std::vector<Chunk>& chunks = record_.chunks;
    const auto answer =
        std::ranges::lower_bound(chunks, record_.first_answer.value_or(Duration::max()), {}, &Chunk::at);
    const std::int64_t thoughts = answer - chunks.begin();
    std::int64_t shown = thoughts;
    if (record_.client_output_tokens) shown += std::reduce(surplus_.begin(), surplus_.begin() + thoughts);
    // Some servers stream their reasoning as part of the answer.
    const bool is_in_answer = !is_negligible((chunks.end() - answer) - (total_ - reasoning), total_);
    if (is_in_answer || (thoughts > 0 && is_negligible(reasoning - shown, total_))) return true;
    if (answer == chunks.end()) return !clues_.hides_reasoning;
    record_.paced_from = static_cast<std::uint32_t>(thoughts);
    total_ -= reasoning;
    has_left_out_reasoning_ = true;
    return true;
  }

  // The blank chunks within the paced ones' time.
  std::span<const Duration> inner_blanks() {
    const std::vector<Duration>& blanks = record_.blank_chunks;
    if (record_.chunks.empty()) return {blanks.end(), blanks.end()};
    const auto from = std::ranges::upper_bound(blanks, paced().front().at);
    return {from, std::lower_bound(from, blanks.end(), paced().back().at)};
  }

  // With only the text to count, these may be tokens that the count lacks.
  bool has_unexplained_blanks() {
    return !is_negligible(std::ssize(inner_blanks()) - std::max<std::int64_t>(missing(), 0), total_);
  }

  // Blank chunks before the text may be steps of a prefill, and the last one a finish reason alone. So those
  // count only if that makes the total add up. True if it does.
  bool take_blanks() {
    const std::vector<Duration>& blanks = record_.blank_chunks;
    const std::span<const Duration> inner = inner_blanks();
    std::int64_t from = inner.data() - blanks.data();
    std::int64_t to = from + std::ssize(inner);
    std::int64_t left = missing() - std::ssize(inner);
    if (left < 0) return false;
    const std::int64_t after = std::min(left, std::ssize(blanks) - to - (ends_with_marker(to) ? 1 : 0));
    left -= after;
    if (left > 0 && after == 0 && may_end_unseen() && !record_.chunks.empty()) --left;
    const std::int64_t before = has_left_out_reasoning_ ? 0 : from - (clues_.opens_with_role ? 1 : 0);
    const bool adds_up = record_.chunks.empty() ? left == before : left <= std::max<std::int64_t>(before, 0);
    if (adds_up) {
      from -= left;
      to += after;
    }
    promote(from, to);
    // The one token that is over may be in the text after all.
    return adds_up && (missing() == 0 || !record_.client_output_tokens);
  }

  // Whether the last blank chunk, of those from `first` on, came too soon to be a token of its own.
  bool ends_with_marker(std::int64_t first) {
    const std::vector<Duration>& blanks = record_.blank_chunks;
    if (first >= std::ssize(blanks)) return false;
    const Duration previous = first + 1 < std::ssize(blanks) ? blanks[blanks.size() - 2] : paced().back().at;
    const Duration from = paced().front().at;
    const auto steps = std::ssize(paced()) - 1 + (blanks.end() - std::ranges::lower_bound(blanks, from));
    const Duration step = (blanks.back() - from) / std::max<std::int64_t>(steps, 1);
    const Duration gap = blanks.back() - previous;
    return gap <= step / 4 || (gap > 4 * step && first + 1 == std::ssize(blanks));
  }

  void promote(std::int64_t from, std::int64_t to) {
    if (from == to) return;
    std::vector<Duration>& blanks = record_.blank_chunks;
    std::vector<Chunk> chunks;
    std::vector<std::int64_t> surplus;
    std::int64_t next = from;
    const auto add_blanks_before = [&](Duration time) {
      const std::int64_t first = next;
      for (; next < to && blanks[static_cast<std::size_t>(next)] < time; ++next) {
        chunks.push_back({.at = blanks[static_cast<std::size_t>(next)], .textless = true});
        surplus.push_back(0);
      }
      return next - first;
    };
    for (std::size_t i = 0; i < record_.chunks.size(); ++i) {
      // Parts of a character show in the text of the chunk that completes it.
      const std::int64_t parts = add_blanks_before(record_.chunks[i].at);
      chunks.push_back(record_.chunks[i]);
      surplus.push_back(std::max<std::int64_t>(surplus_[i] - parts, 0));
    }
    add_blanks_before(Duration::max());
    blanks.erase(blanks.begin() + from, blanks.begin() + to);
    record_.chunks = std::move(chunks);
    surplus_ = std::move(surplus);
  }

  bool place_by_tokenizer() {
    deal(std::min(missing(), std::reduce(surplus().begin(), surplus().end())), surplus(), paced());
    return missing() == 0 || (missing() == 1 && may_end_unseen()) || place_by_time();
  }

  bool place_by_bytes() {
    const bool is_plausible = clues_.most_tokens ? *clues_.most_tokens >= (1 - most_unseen) * real(total_)
                                                 : !had_time_for_all_first();
    if (!is_plausible || (clues_.hides_reasoning && !has_left_out_reasoning_)) return place_by_time();
    // A long wait after the text may be the server's own, or tokens that have none.
    if (!is_negligible(tokens_after_text(), total_)) return false;
    return deal(missing(), surplus(), paced()) || place_by_time();
  }

  // Whether each chunk may be one token, with all the others made before the first at that pace.
  bool had_time_for_all_first() {
    // Unseen tokens were spread over the chunks, so a few large ones among single tokens are real.
    if (2 * std::ranges::count(surplus(), 0) >= std::ssize(paced())) return false;
    const double span = to_seconds(paced().back().at - paced().front().at);
    const double lead = to_seconds(paced().front().at - record_.start);
    return paced().size() > 1 &&
           lead * real(std::ssize(paced()) - 1) >= (1 - tolerance) * real(missing()) * span;
  }

  Duration finished() { return std::max(clues_.finished.value_or(record_.end), paced().back().at); }

  // How many tokens fit in a time, at about the reply's pace.
  double steps_in(Duration time) {
    const Duration span = finished() - paced().front().at;
    return span > 0s ? real(total_ - paced().front().tokens) * to_seconds(time) / to_seconds(span) : 0;
  }

  std::int64_t tokens_after_text() {
    return std::llround(std::clamp(steps_in(finished() - paced().back().at), 0.0, real(missing())));
  }

  // For how many unseen tokens there was time.
  double room_before_text() {
    const Chunk& first = paced().front();
    const double since_opening = clues_.opened ? steps_in(first.at - *clues_.opened) : 0;
    // Some servers hold their opening event back until there is text.
    if (since_opening >= 0.5) return since_opening - (first.tokens - 1);
    constexpr double jitter = 0.1;
    return std::floor(steps_in(first.at - record_.start - record_.retry_wait) + jitter) - first.tokens;
  }

  // Tokens that nothing shows came before, between or after the chunks, and only as many before as there was
  // time for.
  bool place_by_time() {
    const std::int64_t after = tokens_after_text();
    const std::int64_t rest = missing() - after;
    if (paced().size() == 1 && after == 0) {
      paced().front().tokens += static_cast<std::uint32_t>(rest);
      return true;
    }
    const std::int64_t most_before = std::llround(std::clamp(room_before_text(), 0.0, real(missing())));
    const std::int64_t before = std::min(most_before, rest / std::ssize(paced()));
    const bool is_too_slow_to_end = after > 0 && steps_in(finished() - paced().back().at) > real(after) + 1;
    if (real(std::max(before, most_before - before)) > most_unseen * real(total_) || is_too_slow_to_end)
      return false;
    paced().front().tokens += static_cast<std::uint32_t>(before);
    if (after > 0) record_.chunks.push_back({.at = finished(), .textless = true});
    // A gap's first token is its chunk's own, so the rest go by how far it is beyond one step.
    const Duration step = (paced().back().at - paced().front().at) / (total_ - before);
    std::vector<std::int64_t> gaps{0};
    for (std::size_t i = 1; i < paced().size(); ++i)
      gaps.push_back(std::max<std::int64_t>((paced()[i].at - paced()[i - 1].at - step).count(), 1));
    return deal(missing(), gaps, paced());
  }

  Record& record_;
  const TokenClues& clues_;
  std::int64_t total_;                 // Of the chunks from `paced_from` on.
  std::vector<std::int64_t> surplus_;  // By the chunk: in tokens with a tokenizer, else in proportion.
  bool has_left_out_reasoning_ = false;
};

std::int64_t total_of(const Record& record) {
  return record.usage.completion_tokens.value_or(record.client_output_tokens.value_or(0));
}

// A role is sent with the first token or well before it, and a token without text one step before the next.
bool may_open_with_role(const Record& record) {
  const std::vector<Duration>& blanks = record.blank_chunks;
  const std::int64_t tokens = record.usage.completion_tokens.value_or(0);
  if (blanks.empty() || tokens < 2 || record.finish_reason != "length") return true;
  Duration next = blanks.size() > 1 ? blanks[1] : Duration::max();
  if (!record.chunks.empty()) next = std::min(next, record.chunks.front().at);
  const Duration step = (record.end - blanks.front()) / (tokens - 1);
  return next < blanks.front() + step / 2 || next > blanks.front() + 2 * step;
}

}  // namespace

double most_tokens_in(std::string_view text) {
  constexpr std::size_t longest_word = 16;
  constexpr std::size_t longest_other = 4;
  const std::string_view word = trim(text);
  const bool is_word =
      std::ranges::all_of(word, [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); });
  if (text.size() <= (is_word ? longest_word : longest_other)) return 1;
  return real(std::ssize(text)) / least_bytes_a_token;
}

void place_tokens(Record& record, const TokenClues& clues) {
  const std::int64_t total = total_of(record);
  if (total <= 0) return;
  const bool is_credible = total <= std::numeric_limits<std::int32_t>::max();
  if (!is_credible || !Placement{record, clues, total}.run())
    record.paced_from = static_cast<std::uint32_t>(record.chunks.size());
}

void skip_held_chunks(Record& record) {
  // No server makes tokens this fast, and after a shorter wait it cannot have had many to hold back.
  constexpr Duration no_gap = 100us;
  constexpr Duration least_wait = 50ms;
  constexpr std::uint32_t smallest_bunch = 4;  // A parser may well give a token or two in several events.
  const std::vector<Chunk>& chunks = record.chunks;
  std::uint32_t& from = record.paced_from;
  if (from + 1 >= chunks.size() || chunks[from].at - record.start - record.retry_wait < least_wait) return;
  const auto all_gaps = static_cast<std::uint32_t>(chunks.size() - 1 - from);
  std::uint32_t gaps = chunks.back().at - chunks[from].at < all_gaps * no_gap ? all_gaps : 0;
  while (gaps < all_gaps && chunks[from + gaps + 1].at - chunks[from + gaps].at < no_gap) ++gaps;
  if (gaps + 1 >= smallest_bunch) from += gaps;
}

void place_stored_tokens(Record& record) {
  const auto is_in_order =
      std::ranges::is_sorted(record.blank_chunks) && std::ranges::is_sorted(record.chunks, {}, &Chunk::at);
  if (record.outcome != Outcome::success || !is_in_order) return;
  if (total_of(record) > 0) {
    TokenClues clues{.opens_with_role = may_open_with_role(record)};
    for (Chunk& chunk : record.chunks) clues.surplus.push_back(std::exchange(chunk.tokens, 1) - 1);
    place_tokens(record, clues);
  }
  skip_held_chunks(record);
  std::vector<Duration>& empty = record.empty_texts;
  for (const Chunk& chunk : record.chunks) {
    if (chunk.textless) empty.push_back(chunk.at);
  }
}

Record with_every_chunk(Record record) {
  constexpr std::size_t most = std::size_t{1} << 24U;
  if (!std::exchange(record.even_chunks, false) || record.chunks.empty()) return record;
  const std::vector<Chunk> runs = std::exchange(record.chunks, {record.chunks.front()});
  for (std::size_t i = 1; i < runs.size(); ++i) {
    if (record.chunks.size() + runs[i].tokens > most) throw Error{"a reply has too many chunks"};
    const Duration gap = (runs[i].at - runs[i - 1].at) / runs[i].tokens;
    for (std::uint32_t left = runs[i].tokens; left-- > 0;) record.chunks.push_back({runs[i].at - left * gap});
  }
  return record;
}

}  // namespace inferometer
