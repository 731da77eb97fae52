#include "workload/length_limits.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"

namespace inferometer::workload {
namespace {

constexpr std::uint64_t checked_in_endless_stage = 100'000;
constexpr std::uint64_t checked_in_stream = 200;  // Reading more would delay the first request.
constexpr std::size_t max_named = 3;

struct Place {
  std::size_t stage;
  std::uint64_t index;
  Item item;

  std::string name() const {
    return item.line > 0 ? fmt::format("line {}", item.line)
                         : fmt::format("stage {} request {}", stage, index);
  }
};

class Checker {
 public:
  Checker(const LengthLimits& limits, const ItemSource& items) : limits_{limits}, items_{items} {}

  // Returns how many of the stage's requests are too long.
  std::uint64_t walk(std::size_t stage, std::optional<std::uint64_t> count) {
    const std::unique_ptr<ItemReader> reader = items_.read(static_cast<std::uint32_t>(stage));
    const std::uint64_t end = count.value_or(limits_.streams ? checked_in_stream : checked_in_endless_stage);
    const std::uint64_t before = too_long_;
    for (std::uint64_t index = 0; index < end; ++index) check({stage, index, reader->next().value()});
    checked_ += end;
    sampled_ = sampled_ || !count;
    if (end > 0 && std::exchange(left_out_, 0) == end) {
      fail(fmt::format("no request of stage {} fits {}: {}", stage, describe_context(), examples()),
           "ask for shorter requests, or set data.overflow to clip");
    }
    return too_long_ - before;
  }

  std::string conclude() const {
    if (too_long_ == 0) return {};
    const std::string problem =
        fmt::format("{} of {}{} cannot fit {}: {}", with_commas(too_long_), sampled_ ? "the first " : "",
                    count_of(checked_, "request"), describe_context(), examples());
    if (limits_.overflow == Overflow::error) {
      fail(problem,
           "set data.overflow to clip (shorten them), skip (leave them out) or send (let the server decide)");
    }
    constexpr std::array<std::string_view, 4> fates{"", "clipped", "skipped", "sent anyway"};
    const std::string_view fate = fates.at(static_cast<std::size_t>(limits_.overflow));
    log::warning({.file = items_.file, .problem = fmt::format("{}; they are {}", problem, fate)});
    // More lengths are drawn in place of those that are skipped, so only their share is known.
    if (sampled_ || (limits_.overflow == Overflow::skip && items_.file.empty())) {
      return fmt::format("{:.3g}% too long and {}",
                         100 * static_cast<double>(too_long_) / static_cast<double>(checked_), fate);
    }
    return fmt::format("{} too long and {}", with_commas(too_long_), fate);
  }

 private:
  void check(const Place& place) {
    if (place.item.is_left_out) return;
    const std::optional<Lengths> sent = limits_.apply(place.item.lengths);
    const bool fits = limits_.fits(place.item.lengths);
    if (sent && (fits || limits_.overflow != Overflow::error)) check_possible(place, *sent);
    if (fits) return;
    ++too_long_;
    if (!sent) ++left_out_;
    const auto same_line = [&](const Place& other) {
      return other.item.line > 0 && other.item.line == place.item.line;
    };
    if (named_.size() <= max_named && std::ranges::none_of(named_, same_line)) named_.push_back(place);
    if (limits_.overflow == Overflow::clip && sent && !limits_.fits(*sent)) {
      fail(fmt::format("{} cannot be clipped to fit {}", place.name(), describe_context()),
           "check the server's max_model_len");
    }
  }

  void check_possible(const Place& place, Lengths sent) const {
    const Lengths possible = limits_.possible(sent);
    if (sent.input > possible.input) {
      fail(fmt::format("{} has a prompt of {}, but the limit is {}", place.name(),
                       count_of(sent.input, "token"), with_commas(max_prompt_tokens)),
           "ask for shorter prompts");
    }
    // Other tools draw from 1 up, whatever the tokenizer adds.
    const bool is_raised =
        limits_.overflow == Overflow::send && (!items_.bounds || items_.bounds->most.input >= possible.input);
    if (sent.input < possible.input && !is_raised) {
      fail(fmt::format("{} asks for a prompt of length {}, but the minimum is {}{}", place.name(), sent.input,
                       possible.input,
                       possible.input > 1 ? ", counting special tokens and any template or salt" : ""),
           fmt::format("raise the input length, or data.input_distribution.min, to {}", possible.input));
    }
    if (sent.output < possible.output) {
      fail(fmt::format("{} asks for a reply of length {}, but the minimum is 1", place.name(), sent.output),
           "raise the output length, or data.output_distribution.min, to 1");
    }
  }

  std::string describe_context() const {
    std::string text = "the server's context of " + count_of(*limits_.context, "token");
    if (limits_.added_tokens == 0) return text;
    return fmt::format("{}, of which the chat template or salt takes {}", text, limits_.added_tokens);
  }

  std::string examples() const {
    std::string text;
    for (const Place& place : std::span{named_}.first(std::min(named_.size(), max_named))) {
      text += fmt::format("{}{} ({} in + {} out)", text.empty() ? "" : ", ", place.name(),
                          with_commas(place.item.lengths.input), with_commas(place.item.lengths.output));
    }
    return named_.size() > max_named ? text + " and more" : text;
  }

  [[noreturn]] void fail(std::string problem, std::string hint) const {
    throw Error{Diagnostic{.file = items_.file, .problem = std::move(problem), .hint = std::move(hint)}};
  }

  const LengthLimits& limits_;
  const ItemSource& items_;
  std::uint64_t checked_ = 0, too_long_ = 0, left_out_ = 0;
  bool sampled_ = false;
  std::vector<Place> named_;  // One more than is shown, to tell whether there are more.
};

bool all_can_be_sent(const LengthLimits& limits, const LengthBounds& bounds) {
  return limits.possible(bounds.least) == bounds.least && limits.possible(bounds.most) == bounds.most &&
         limits.fits(bounds.most_in_all) && limits.fits(Lengths{.input = bounds.most.input});
}

}  // namespace

std::optional<Lengths> LengthLimits::apply(Lengths lengths) const {
  if (!generates) lengths.output = 0;
  if (fits(lengths) || overflow == Overflow::error || overflow == Overflow::send) return lengths;
  if (overflow == Overflow::skip) return std::nullopt;
  // The longer part is cut first, and neither below half of the room.
  const std::int64_t room = *context - added_tokens;
  if (streams && lengths.input >= room) return std::nullopt;
  if (shortest_prompt) {
    lengths.input =
        std::min(lengths.input,
                 std::max({room - std::max(lengths.output, least_reply_room), room / 2, *shortest_prompt}));
  }
  lengths.output = std::min(lengths.output, std::max<std::int64_t>(room - lengths.input, 1));
  return lengths;
}

Lengths LengthLimits::possible(Lengths lengths) const {
  return {std::clamp(lengths.input, shortest_prompt.value_or(0), max_prompt_tokens),
          std::max<std::int64_t>(lengths.output, generates ? 1 : 0)};
}

LengthCheck check_lengths(const LengthLimits& limits, const ItemSource& items, const StageCounts& counts) {
  LengthCheck check{.skipped = std::vector<std::uint64_t>(counts.size())};
  const std::optional<LengthBounds> bounds = items.bounds;
  if (bounds ? all_can_be_sent(limits, *bounds) : !limits.context) return check;

  Checker checker{limits, items};
  if (limits.streams) {
    // Rows that are left out give way to later ones, so only a short run that takes each row can stop early.
    const bool takes_each = limits.overflow == Overflow::error || limits.overflow == Overflow::send;
    const bool is_short = takes_each && counts.size() == 1 && counts[0] && *counts[0] <= checked_in_stream;
    checker.walk(0, is_short ? counts[0] : std::nullopt);
  }
  for (std::size_t i = 0; i < counts.size() && !limits.streams; ++i) {
    const std::uint64_t too_long = checker.walk(i, counts[i]);
    if (limits.overflow == Overflow::skip && counts[i]) check.skipped[i] = too_long;
  }
  check.summary = checker.conclude();
  return check;
}

}  // namespace inferometer::workload
