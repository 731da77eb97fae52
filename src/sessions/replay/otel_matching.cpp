#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "base/text.hpp"
#include "expr/jinja/strings.hpp"
#include "sessions/replay/otel_calls.hpp"
#include "sessions/replay/quote_index.hpp"

namespace inferometer::workload {
namespace {

bool quotes(std::string_view text, std::string_view output) {
  output = trim(output);
  if (output.size() < shortest_quote) return !output.empty() && trim(text) == output;
  return expr::jinja::find_text(text, output) != std::string_view::npos;
}

bool has_call(const RecordedMessage& message, const wire::ToolCall& call) {
  return !call.id.empty() && std::ranges::count(message.calls, call.id, &wire::ToolCall::id) > 0;
}

class Matcher {
 public:
  explicit Matcher(OtelSession& session)
      : session_{session}, texts_(session.messages.size()), users_(session.messages.size()) {
    session.outline.authors.resize(session.messages.size());
    for (std::uint32_t number = 0; number < session.messages.size(); ++number) {
      if (session.messages[number].role != "assistant") continue;
      texts_[number] = session.messages[number].flat_text();
      index_.add_text(number, trim(texts_[number]));
      for (const wire::ToolCall& call : session.messages[number].calls) index_.add_whole(number, call.id);
    }
    index_.close();
    for (std::uint32_t call = 0; call < session.calls.size(); ++call) {
      for (const std::uint32_t number : session.outline.calls[call].messages) {
        if (!texts_[number].empty()) users_[number].push_back(call);
      }
    }
  }

  void match(std::uint32_t call) {
    const RecordedMessage& output = session_.calls[call].output;
    const std::string text = output.flat_text();
    for (const std::uint32_t number : candidates(text, output.calls.empty() ? "" : output.calls.front().id)) {
      if (users_[number].empty() || users_[number].back() <= call) continue;
      const auto is_held = [&](const wire::ToolCall& made) {
        return has_call(session_.messages[number], made);
      };
      const bool is_reply =
          texts_[number] == text || (!output.calls.empty() && std::ranges::all_of(output.calls, is_held));
      if (is_reply) session_.outline.authors[number].push_back(call);
      if (!is_reply && !quotes(texts_[number], text)) continue;
      for (const std::uint32_t user : users_[number]) add_cause(user, call);
    }
    match_split(call);
  }

 private:
  // The assistant's messages that may hold the text or the tool call, each once.
  std::vector<std::uint32_t> candidates(std::string_view text, std::string_view call_id) const {
    std::vector<std::uint32_t> numbers;
    index_.find_text(trim(text), numbers);
    if (!call_id.empty()) index_.find_whole(call_id, numbers);
    std::ranges::sort(numbers);
    numbers.erase(std::ranges::unique(numbers).begin(), numbers.end());
    return numbers;
  }

  void add_cause(std::uint32_t later, std::uint32_t call) {
    std::vector<std::uint32_t>& causes = session_.outline.calls[later].causes;
    if (later > call && (causes.empty() || causes.back() != call)) causes.push_back(call);
  }

  // Some agents give each part of a reply a message of its own, and may drop or repeat its text.
  void match_split(std::uint32_t call) {
    const RecordedMessage& output = session_.calls[call].output;
    const std::vector<std::string> pieces = output.pieces();
    if (pieces.size() < 2) return;
    const std::size_t first = output.calls.empty() ? 0 : output.texts.size();
    std::map<std::uint32_t, std::size_t> found;  // For a later call, the first piece that it lacks.
    for (std::size_t piece = first; piece < pieces.size(); ++piece) {
      for (const std::uint32_t number :
           candidates(pieces[piece], output.calls.empty() ? "" : output.calls[piece - first].id)) {
        const bool has_id =
            !output.calls.empty() && has_call(session_.messages[number], output.calls[piece - first]);
        if (!has_id && !quotes(texts_[number], pieces[piece])) continue;
        for (const std::uint32_t user : users_[number]) {
          std::size_t& lacked = found.try_emplace(user, first).first->second;
          if (lacked == piece) ++lacked;
        }
      }
    }
    for (const auto& [user, lacked] : found) {
      if (lacked == pieces.size()) add_cause(user, call);
    }
  }

  OtelSession& session_;
  QuoteIndex index_;
  std::vector<std::string> texts_;                 // Of the assistant's messages; else empty.
  std::vector<std::vector<std::uint32_t>> users_;  // The calls that send each of those.
};

}  // namespace

void match_outputs(OtelSession& session) {
  Matcher matcher{session};
  for (std::uint32_t call = 0; call < session.calls.size(); ++call) matcher.match(call);
}

std::uint64_t count_unsubstituted(const SessionOutline& outline, const std::vector<Turn>& turns) {
  std::uint64_t count = 0;
  for (std::size_t index = 0; index < turns.size(); ++index) {
    const CallOutline& call = outline.calls[index];
    const auto is_changed = [&](std::uint32_t before) {
      const auto is_its_reply = [&](std::uint32_t message) {
        return std::ranges::binary_search(outline.authors[message], before);
      };
      return std::ranges::binary_search(call.causes, before) &&
             std::ranges::none_of(call.messages, is_its_reply);
    };
    if (std::ranges::any_of(turns[index].after, is_changed)) ++count;
  }
  return count;
}

}  // namespace inferometer::workload
