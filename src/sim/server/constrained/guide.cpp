#include "sim/server/constrained/guide.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "sim/server/constrained/sampler.hpp"
#include "sim/server/refusal.hpp"

namespace inferometer::sim {
namespace {

constexpr std::size_t max_recent = 16;                             // Each may hold 32 MiB of masks.
constexpr std::size_t max_forced_bytes = std::size_t{256} << 10U;  // Over all choices of a request.

Constraint compile(const Rule& rule) {
  if (rule.kind == Rule::Kind::choice) return Constraint::choice(rule.texts);
  if (rule.kind == Rule::Kind::regex) return Constraint::regex(rule.texts.front());
  if (rule.kind == Rule::Kind::grammar) return Constraint::grammar(rule.texts.front());
  return Constraint::json_schema(rule.texts.front(), {.max_whitespace = 0, .max_array_length = 20});
}

// A character goes out with the token that completes it.
std::vector<Token> as_sampled(const Sampler& sampler, const std::vector<TokenId>& ids,
                              std::string_view text) {
  std::vector<Token> tokens;
  std::size_t given = 0;
  std::size_t sampled = 0;
  for (const TokenId id : ids) {
    std::size_t end = sampled += sampler.bytes(id).size();
    while (end < text.size() && is_utf8_continuation(text[end])) --end;
    tokens.push_back({std::string{text.substr(given, end - given)}, id});
    given = end;
  }
  return tokens;
}

}  // namespace

const Sampler& Guide::sampler(const Tokenizer& tokenizer) {
  const std::scoped_lock lock{mutex_};
  if (!sampler_) sampler_ = std::make_shared<Sampler>(tokenizer);
  return *sampler_;
}

Matcher Guide::matcher(const Tokenizer& tokenizer, const Rule& rule) {
  const TokenIndex& index = sampler(tokenizer).index();
  const std::scoped_lock lock{mutex_};
  const auto found = std::ranges::find(recent_, rule, &std::pair<Rule, Matcher>::first);
  if (found != recent_.end()) {
    recent_.splice(recent_.begin(), recent_, found);
  } else {
    recent_.emplace_front(rule, Matcher{index, compile(rule)});
    if (recent_.size() > max_recent) recent_.pop_back();
  }
  return recent_.front().second;
}

GuidedReply Guide::fit(const Tokenizer& tokenizer, const Rule& rule, const GenerationRequest& request,
                       std::size_t limit, Rng rng) {
  const Matcher start = matcher(tokenizer, rule);
  const std::size_t choices = request.prompts.size() * static_cast<std::size_t>(request.choices_per_prompt);
  if (start.bytes_to_finish() * choices > max_forced_bytes) {
    throw Error{fmt::format("{} choices would hold over {} bytes", choices, with_commas(max_forced_bytes))};
  }
  const Sampler& model = sampler(tokenizer);
  const auto ids = model.sample(start, limit, rng);
  if (!ids) throw Error{"the tokenizer's vocabulary cannot spell any output that fits"};
  std::string text;
  for (const TokenId id : *ids) text += model.bytes(id);

  // Split again as the tokenizer would, so that a client that counts the text agrees with the usage.
  GuidedReply reply{split_into_tokens(tokenizer, text)};
  if (reply.tokens.empty() || (reply.tokens.size() > limit && ids->size() <= limit)) {
    reply.tokens = as_sampled(model, *ids, text);
  }
  if (reply.tokens.empty()) reply.tokens.emplace_back();
  reply.is_complete = reply.tokens.size() <= limit;
  if (!reply.is_complete) reply.tokens.resize(limit);
  return reply;
}

std::optional<GuidedReply> Guide::write(const Tokenizer& tokenizer, const GenerationRequest& request,
                                        std::int64_t limit, Rng rng) {
  const ReplyFormat& format = request.format;
  const auto most = static_cast<std::size_t>(limit);
  const bool wants_length = request.limits.ignore_eos || request.limits.min_tokens > 0;
  if (format.must_call || (!format.tools.empty() && !wants_length && rng.below(2) == 0)) {
    const Tool& tool = format.tools[rng.below(format.tools.size())];
    try {
      GuidedReply call = fit(tokenizer, tool.arguments, request, most, rng);
      call.tool = tool.name;
      if (format.must_call || call.is_complete) return call;
    } catch (const Error& error) {
      // Real servers do not look at the schema of a tool that is only offered, so that is no fault.
      if (format.must_call) {
        throw Refusal{400,
                      fmt::format("The parameters of the tool `{}` are refused: {}.", excerpt(tool.name, 60),
                                  error.diagnostics().front().problem),
                      "tools"};
      }
    }
  }
  if (!format.rule) return std::nullopt;
  try {
    return fit(tokenizer, *format.rule, request, most, rng);
  } catch (const Error& error) {
    throw Refusal{400, fmt::format("`{}` is refused: {}.", format.field, error.diagnostics().front().problem),
                  format.field};
  }
}

}  // namespace inferometer::sim
