#include "wire/token_pattern.hpp"

#include <simdjson.h>

#include <algorithm>
#include <optional>
#include <span>

#include "wire/openai.hpp"

namespace inferometer::wire {
namespace {

constexpr std::size_t longest_patterned_event = 1024;

// These two take a value from the front of `rest`, or nothing if it needs a parser.
std::optional<std::string_view> take_plain_text(std::string_view& rest) {
  bool is_ascii = true;
  for (std::size_t size = 0; size < rest.size(); ++size) {
    const auto byte = static_cast<unsigned char>(rest[size]);
    if (byte < ' ' || byte == '\\') break;
    is_ascii = is_ascii && byte < 0x80;
    if (byte != '"') continue;
    const std::string_view text = rest.substr(0, size);
    rest.remove_prefix(size);
    return is_ascii || simdjson::validate_utf8(text) ? std::optional{text} : std::nullopt;
  }
  return std::nullopt;
}

std::int64_t take_positive(std::string_view& rest, int most_digits) {
  std::int64_t number = 0;
  if (rest.starts_with('0')) return 0;
  for (; most_digits > 0 && !rest.empty() && rest.front() >= '0' && rest.front() <= '9'; --most_digits) {
    number = 10 * number + (rest.front() - '0');
    rest.remove_prefix(1);
  }
  return number;
}

bool holds_only_a_token(const Event& event) {
  return !event.has_role && !event.failed && event.finish_reason.empty() && !event.tokens_so_far &&
         event.unexplained_tokens == 0 && event.usage.reasoning_tokens.value_or(0) == 0 &&
         event.earlier.tool_calls.empty();
}

}  // namespace

void TokenPattern::learn(std::string_view json, const Event& event, std::string_view token) {
  if (json.size() > longest_patterned_event || json.find('\\') != std::string_view::npos ||
      !holds_only_a_token(event))
    return;
  Filling filling;
  if (!find_holes(json, event.has_answer, token) || !match(json, filling) || filling.token != token ||
      filling.count != event.usage.completion_tokens.value_or(0))
    hole_count_ = 0;
  is_answer_ = event.has_answer;
  usage_ = event.usage;
  total_less_count_ = filling.total - filling.count;
}

// `json` is valid and has no escapes, so each quote opens or closes a text.
bool TokenPattern::find_holes(std::string_view json, bool is_answer, std::string_view token) {
  fixed_.clear();
  fixed_.reserve(json.size());
  hole_count_ = 0;
  std::size_t copied = 0;
  const auto add = [&](Kind kind, std::size_t start, std::size_t end) {
    if (std::ranges::count(std::span{holes_}.first(hole_count_), kind, &Hole::kind) > 0) return false;
    holes_.at(hole_count_++) = {static_cast<std::uint16_t>(start - copied), kind};
    fixed_ += json.substr(copied, start - copied);
    copied = end;
    return true;
  };
  std::string_view key;
  for (std::size_t open = json.find('"'), close = 0; open < json.size(); open = json.find('"', close + 1)) {
    close = json.find('"', open + 1);
    const std::string_view text = json.substr(open + 1, close - open - 1);
    const std::size_t value = std::min(json.find_first_not_of(' ', close + 2), json.size());
    const std::size_t number_end = json.find_first_not_of("0123456789", value);
    bool is_clear = true;
    if (json.substr(close + 1).starts_with(':')) {
      key = text;
      is_clear = key != "output_tokens";
      if (key == "completion_tokens") is_clear = add(Kind::count, value, number_end);
      if (key == "total_tokens") is_clear = add(Kind::total, value, number_end);
      if (key == "created") is_clear = add(Kind::time, value, number_end);
    } else if (text == token) {
      const bool fits = is_answer ? key == "text" || key == "content" : key.starts_with("reasoning");
      is_clear = fits && add(Kind::token, open + 1, close);
    } else if (key == "obfuscation") {
      is_clear = add(Kind::padding, open + 1, close);
    }
    if (!is_clear) return false;
  }
  fixed_ += json.substr(copied);
  return true;
}

bool TokenPattern::match(std::string_view json, Filling& filling) const {
  std::string_view fixed = fixed_;
  for (const Hole& hole : std::span{holes_}.first(hole_count_)) {
    if (!json.starts_with(fixed.substr(0, hole.after))) return false;
    json.remove_prefix(hole.after);
    fixed.remove_prefix(hole.after);
    if (hole.kind == Kind::token || hole.kind == Kind::padding) {
      const std::optional<std::string_view> text = take_plain_text(json);
      if (!text) return false;
      if (hole.kind == Kind::token) filling.token = *text;
    } else {
      const std::int64_t number = take_positive(json, hole.kind == Kind::time ? 18 : 9);
      if (number == 0) return false;
      if (hole.kind == Kind::count) filling.count = number;
      if (hole.kind == Kind::total) filling.total = number;
    }
  }
  return json == fixed;
}

bool TokenPattern::read(std::string_view json, Event& event) const {
  Filling filling;
  if (hole_count_ == 0 || !match(json, filling)) return false;
  if (filling.token.empty() || filling.token.size() >= shortest_repeat) return false;
  if (filling.total > 0 && filling.total - filling.count != total_less_count_) return false;
  event.recognized = event.has_choice = true;
  ++event.earlier.pieces;
  event.usage = usage_;
  if (filling.count > 0) event.usage.completion_tokens = filling.count;
  if (is_answer_) {
    event.add_answer(filling.token);
  } else {
    event.add_reasoning(filling.token);
  }
  return true;
}

void TokenPattern::warm_up() const {
  for (std::size_t offset = 0; offset < fixed_.size() + 63; offset += 64)
    __builtin_prefetch(fixed_.data() + std::min(offset, fixed_.size()));
}

}  // namespace inferometer::wire
