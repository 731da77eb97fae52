#include "sessions/window.hpp"

#include <algorithm>
#include <utility>

#include "prompts/lengths.hpp"
#include "prompts/text/block_text.hpp"

namespace inferometer::workload {
namespace {

auto has_role(std::string_view role) {
  return [role](const auto& line) { return line && line->message.role == role; };
}

bool is_dialogue(const std::shared_ptr<const Said>& line) { return line && line->message.role != "system"; }

// An agent's loop has one question, which stays, so there the oldest step goes.
std::ranges::subrange<Lines::iterator> oldest_exchange(Lines& lines) {
  const auto first = std::ranges::find_if(lines, is_dialogue);
  if (first == lines.end()) return {first, first};
  const auto question = std::find_if(first + 1, lines.end(), has_role("user"));
  if (question != lines.end()) return {first, question};
  const auto step = std::find_if(first, lines.end(), has_role("assistant"));
  const auto next = step == lines.end() ? step : std::find_if(step + 1, lines.end(), has_role("assistant"));
  return {next == lines.end() ? next : step, next};
}

// Returns the tokens saved.
std::int64_t cut(std::shared_ptr<const Said>& line, std::int64_t excess, const Tokenizer& tokenizer) {
  if (!line->pieces.empty()) {
    Said shorter = *line;
    const std::int64_t saved =
        std::min(excess, std::max<std::int64_t>(line->tokens - line->doubtful_tokens - 1, 0));
    shorter.tokens -= saved;
    fit_pieces(shorter.pieces, shorter.tokens - shorter.doubtful_tokens);
    line = std::make_shared<Said>(std::move(shorter));
    return saved;
  }
  if (line->message.content.empty() && !line->opening) return 0;
  Said shorter{line->whole()};
  const auto own = count_tokens(tokenizer, shorter.message.content);
  CountedText text = cut_to(std::move(shorter.message.content), std::max<std::int64_t>(own - excess, 1),
                            tokenizer, SpecialTokens::omit);
  shorter.message.content = std::move(text.text);
  shorter.tokens = line->tokens - (own - text.tokens);
  shorter.doubtful_tokens = line->doubtful_tokens;
  line = std::make_shared<Said>(std::move(shorter));
  return own - text.tokens;
}

}  // namespace

Message Said::whole() const {
  Message result = message;
  if (!opening) return result;
  result.content = message.content.empty() ? opening->text : opening->text + ' ' + message.content;
  return result;
}

std::int64_t tokens_in(const Lines& lines, std::int64_t each) {
  std::int64_t tokens = 0;
  for (const auto& line : lines) tokens += line ? line->tokens + each : 0;
  return tokens;
}

void slide(Lines& lines, std::int64_t room, std::int64_t each, const Tokenizer& tokenizer, HistoryUse& use) {
  std::int64_t excess = tokens_in(lines, each) - room;
  while (excess > 0) {
    const auto exchange = oldest_exchange(lines);
    if (exchange.empty()) break;
    for (auto& line : exchange) {
      if (!is_dialogue(line)) continue;
      excess -= std::exchange(line, nullptr)->tokens + each;
      ++use.dropped_messages;
    }
  }
  for (const bool dialogue : {false, true}) {
    for (auto& line : lines) {
      if (excess <= 0 || !line || is_dialogue(line) != dialogue) continue;
      excess -= cut(line, excess, tokenizer);
      use.cut = true;
    }
  }
}

}  // namespace inferometer::workload
