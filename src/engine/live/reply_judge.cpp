#include "engine/live/reply_judge.hpp"

#include <xxhash.h>

#include <utility>

#include "base/secrets.hpp"
#include "base/text.hpp"

namespace inferometer::engine {
namespace {

constexpr std::size_t excerpt_bytes = 200;
// A run may never use a schema twice. A compiled one is some tens of times the size of its text.
constexpr std::size_t max_cached = 1024;
constexpr std::size_t max_cached_bytes = std::size_t{2} << 20U;

bool met_limit(const Record& record, const wire::Reply& reply) {
  if (!reply.finish_reason.empty()) return reply.finish_reason == "length";
  return record.max_tokens > 0 &&
         reply.usage.completion_tokens.value_or(std::ssize(reply.chunks)) >= record.max_tokens;
}

// Empty for a reply that its constraint binds.
std::string_view exemption_of(const wire::Reply& reply) {
  if (reply.finish_reason == "tool_calls" || reply.finish_reason == "function_call")
    return "the reply is a tool call";
  if (reply.refused || reply.finish_reason == "refusal" || reply.finish_reason == "content_filter")
    return "the model refused, or a filter ended the reply";
  return {};
}

}  // namespace

ConstraintCheck ReplyJudge::check(const ReplyConstraint& constraint, const Record& record,
                                  const wire::Reply& reply, std::span<const std::string> secrets) {
  ConstraintCheck check{.kind = constraint.kind,
                        .hash = XXH3_64bits_withSeed(constraint.text.data(), constraint.text.size(),
                                                     static_cast<std::uint64_t>(constraint.kind)),
                        .name = constraint.name};
  if (record.outcome != Outcome::success) return check;
  std::string answer = reply.answer();
  conformance::Judgement judgement{Conformance::unchecked, std::string{exemption_of(reply)}};
  if (judgement.problem.empty())
    judgement = checker_for(constraint, check.hash).judge(answer, met_limit(record, reply));
  check.verdict = judgement.verdict;
  if (judgement.verdict == Conformance::valid) return check;
  redact(judgement.problem, secrets);
  redact(answer, secrets);  // Before the cut, which could leave part of one.
  check.problem = std::move(judgement.problem);
  check.excerpt = excerpt(answer, excerpt_bytes);
  return check;
}

conformance::Checker& ReplyJudge::checker_for(const ReplyConstraint& constraint, std::uint64_t hash) {
  if (const auto found = checkers_.find(hash); found != checkers_.end()) return found->second;
  if (checkers_.size() >= max_cached || cached_bytes_ >= max_cached_bytes) {
    checkers_.clear();
    cached_bytes_ = 0;
  }
  cached_bytes_ += constraint.text.size();
  return checkers_.try_emplace(hash, constraint).first->second;
}

}  // namespace inferometer::engine
