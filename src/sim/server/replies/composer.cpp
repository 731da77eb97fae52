#include "sim/server/replies/composer.hpp"

#include <algorithm>
#include <utility>

#include "base/utf8.hpp"

namespace inferometer::sim {
namespace {

// Tokens beyond this wait as a number, not as bytes, so a slow reader costs no memory and a long reply
// without delays does not hold up the others.
constexpr std::size_t max_write_bytes = std::size_t{64} << 10U;

constexpr std::string_view done_event = "data: [DONE]\n\n";

Refusal engine_failure() { return {500, "The engine failed during generation (simulated)."}; }

std::string with_crlf(std::string_view events) {
  std::string result;
  for (const char c : events) result.append(c == '\n' ? "\r" : "") += c;
  return result;
}

}  // namespace

Composer::Composer(Api api, ReplyContext context, const WordPool& words, const Fault& fault)
    : api_{api}, job_{context.job}, words_{words} {
  if (fault.wire == WireFault::wrong_usage) context.usage_factor = 2;
  writer_ = make_reply_writer(api, std::move(context));
  choices_.reserve(job_.choices.size());
  for (const Choice& choice : job_.choices) choices_.push_back({choice.text});
  if (!fault.wire || !can_show(*fault.wire)) return;
  fault_ = fault.wire;
  Rng rng = fault.rng;
  const auto draw_below = [&](std::int64_t bound) {
    return static_cast<std::int64_t>(rng.below(static_cast<std::uint64_t>(bound)));
  };
  if (job_.output_tokens > 1) strikes_at_ = 1 + draw_below(job_.output_tokens - 1);
  if (fault_ == WireFault::multi_token) tokens_per_chunk_ = 2 + draw_below(3);
}

bool Composer::can_show(WireFault fault) const {
  switch (fault) {
    case WireFault::no_done:
      return job_.options.stream && writer_->ends_with_done();
    case WireFault::crlf:
    case WireFault::comments:
    case WireFault::multi_token:
      return job_.options.stream;
    case WireFault::split_utf8:
      return !pools(api_) && api_ != Api::token_ids && !job_.choices.front().script;
    default:
      return true;
  }
}

bool Composer::breaks() const {
  return fault_ == WireFault::reset || fault_ == WireFault::stall || fault_ == WireFault::error_event ||
         fault_ == WireFault::early_end;
}

void Composer::release(std::size_t choice, std::int64_t tokens_due) {
  due_ += tokens_due - std::exchange(choices_[choice].due, tokens_due);
}

Composer::Next Composer::compose(std::string& out) {
  if (break_is_next_) return break_off(out);
  Next next = after_held_;
  if (held_.empty()) {
    next = job_.options.stream ? compose_events(out) : compose_whole(out);
    if (fault_ == WireFault::split_utf8 && !has_split_ && taken_ > strikes_at_) return split(out, next);
  } else {
    out = std::exchange(held_, {});
    if (next == Next::wait && taken_ < due_) next = Next::more;
  }
  if (job_.options.stream || next == Next::end) given_ = taken_;
  return next;
}

Composer::Next Composer::compose_events(std::string& out) {
  if (fault_ == WireFault::comments) out += ": keep-alive\n\n";
  bool is_full = false;
  for (std::size_t choice = 0; choice < choices_.size() && !is_full; ++choice)
    is_full = !append_deltas(out, choice);
  const bool is_over = taken_ == job_.output_tokens;
  if (is_over) {
    writer_->append_end(out);
    if (writer_->ends_with_done() && fault_ != WireFault::no_done) out += done_event;
  }
  if (fault_ == WireFault::crlf) out = with_crlf(out);
  if (is_over) return Next::end;
  break_is_next_ = breaks() && taken_ == strikes_at_ && due_ > taken_;
  return is_full || break_is_next_ ? Next::more : Next::wait;
}

// False if it ran out of room.
bool Composer::append_deltas(std::string& out, std::size_t choice) {
  const Progress& progress = choices_[choice];
  if (job_.output_tokens == 0) {  // Its finish reason still needs an event.
    take(choice, 0, delta_);
    writer_->append_delta(out, delta_);
  }
  while (progress.taken < progress.due && (!breaks() || taken_ < strikes_at_)) {
    const std::int64_t joined = breaks() ? 1 : std::min(most_joined_, progress.due - progress.taken);
    const std::int64_t count =
        std::min(std::max(tokens_per_chunk_, joined), job_.choices[choice].output_tokens - progress.taken);
    if (progress.taken + count > progress.due) break;
    if (out.size() >= max_write_bytes) return false;
    take(choice, count, delta_);
    writer_->append_delta(out, delta_);
  }
  return true;
}

Composer::Next Composer::compose_whole(std::string& out) {
  if (due_ < job_.output_tokens) return Next::wait;
  if (fault_ == WireFault::error_event) {
    whole_size_ = engine_failure().json(api_).size();
  } else {
    std::vector<Delta> deltas(choices_.size());
    for (std::size_t i = 0; i < deltas.size(); ++i) take(i, job_.choices[i].output_tokens, deltas[i]);
    writer_->append_whole(out, deltas);
    whole_size_ = out.size();
  }
  if (!breaks()) return Next::end;
  if (fault_ == WireFault::early_end) {
    held_ = out.substr(0, whole_size_ /= 2);
    out.clear();
  }
  out.resize(out.size() / 2);
  break_is_next_ = true;
  return Next::more;
}

Composer::Next Composer::break_off(std::string& out) {
  if (fault_ == WireFault::reset) return Next::reset;
  if (fault_ == WireFault::stall) return Next::stall;
  if (fault_ == WireFault::early_end) {
    out = held_;
  } else if (job_.options.stream) {
    writer_->append_error(out, engine_failure());
    if (writer_->ends_with_done()) out += done_event;
  } else {
    out = engine_failure().json(api_);
  }
  return Next::broken_end;
}

Composer::Next Composer::split(std::string& out, Next next) {
  has_split_ = true;
  const auto inside = static_cast<std::size_t>(std::ranges::find_if(out, is_utf8_continuation) - out.begin());
  held_ = out.substr(inside);
  out.resize(inside);
  after_held_ = next;
  return Next::more;
}

void Composer::take(std::size_t choice, std::int64_t count, Delta& delta) {
  Progress& progress = choices_[choice];
  const auto& script = job_.choices[choice].script;
  delta.choice = choice;
  delta.first = progress.taken == 0;
  delta.total = progress.taken + count;
  delta.last = delta.total == job_.choices[choice].output_tokens;
  delta.text.clear();
  delta.ids.clear();
  for (; progress.taken < delta.total; ++progress.taken, ++taken_) {
    const Token* token =
        script ? &(*script)[static_cast<std::size_t>(progress.taken)] : &words_.draw(progress.text);
    if (fault_ == WireFault::split_utf8 && taken_ == strikes_at_) token = &words_.non_ascii();
    delta.text += token->text;
    delta.ids.push_back(token->id);
  }
  if (delta.first && !script && words_.drops_first_space()) delta.text.erase(0, 1);
}

}  // namespace inferometer::sim
