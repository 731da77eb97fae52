#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/plan.hpp"
#include "prompts/wrapper.hpp"
#include "sessions/planned.hpp"
#include "sessions/window.hpp"
#include "wire/api.hpp"

namespace inferometer::workload {

// How all sessions of a run make their turns into requests. `plan` must outlive it.
struct TurnStyle {
  TurnStyle(const Plan& run, const Tokenizer& counter,
            const std::optional<expr::ChatTemplate>& chat_template);

  std::int64_t count(std::string_view text) const;

  const Plan& plan;
  Tokenizer tokenizer;
  PromptWrapper wrapper;
  bool is_chat;                         // Or is rendered as one.
  std::optional<std::int64_t> context;  // What history slides within.
  std::int64_t special_tokens;
  Salter::Fit salt_fit;  // Text that is made to a length keeps it.
  mutable std::atomic<bool> has_warned_of_sliding = false;
};

struct LiveReply {
  std::string text, reasoning;
  std::vector<wire::ToolCall> calls;
  std::string session_token;
  std::optional<std::int64_t> predicted_tokens;  // In place of all the rest.
};

// What one session has said and heard, for as long as a later turn needs it. Thread-safe.
class Transcript {
 public:
  Transcript(const TurnStyle& style, PlannedSession session);

  // Once the turns before it have ended. Throws Error for a turn that cannot be made.
  Request compose(std::uint32_t turn);
  Outline outline(std::uint32_t turn);  // In its place, for a prediction.
  void on_reply(std::uint32_t turn, LiveReply reply);
  // Leaves the turn out of later ones.
  void on_failure(std::uint32_t turn);

  std::vector<std::string> recorded_substitutions() const;

 private:
  struct Kept {
    Lines sent;
    std::size_t first_own = 0;  // Where the last run of its own messages starts.
    HistoryUse use;
    std::int64_t reply_tokens = 0;  // Of the live replies that are new in it.
    std::shared_ptr<const LiveReply> reply;
    std::uint32_t sharers = 0, hearers = 0;  // Turns yet to be made that need `sent`, and `reply`.
    bool failed = false, was_substituted = false;
  };

  Salt salt() const;
  std::uint64_t reply_key(std::uint32_t turn) const;
  Request begin(std::uint32_t turn, const Salt& salt, Lines& lines);
  Kept gather(std::uint32_t turn, TurnContent& content);
  std::shared_ptr<const Said> own_line(TurnContent& content, std::size_t index, bool takes_mark) const;
  std::shared_ptr<const Said> reply_line(const Segment& segment, TurnContent& content, std::size_t index,
                                         HistoryUse& use);
  bool can_stand_in(const LiveReply& reply, std::uint32_t from, std::span<Message> recorded) const;
  void fit(Kept& kept, TurnContent& content, std::int64_t salt_tokens) const;
  void write_prompt(const Lines& lines, Request& request) const;

  const TurnStyle& style_;
  const PlannedSession session_;
  mutable std::mutex mutex_;
  std::vector<Kept> kept_;
  std::string token_;
};

}  // namespace inferometer::workload
