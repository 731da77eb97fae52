#include "sessions/replay/catalog.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "prompts/text/shuffled.hpp"

namespace inferometer::workload {

SessionCatalog::SessionCatalog(const Plan& plan) : plan_{plan.data.sessions->recorded}, seed_{plan.seed} {
  if (!plan_.filter.empty()) filter_.emplace(plan_.filter);
}

std::optional<std::uint64_t> SessionCatalog::size() const {
  return std::max<std::uint64_t>(sessions_.size(), plan_.duplicate_to.value_or(0));
}

SessionGraph SessionCatalog::make(const SessionKey& key) const {
  const std::uint64_t place = key.position % sessions_.size();
  const RecordedSession& session =
      sessions_[shuffled(place, sessions_.size(), rng_for(seed_, "recorded sessions", 0))];
  SessionGraph graph = build(session, place);
  const bool is_copy = key.position >= sessions_.size();
  if (is_copy) graph.id += fmt::format("_dup{}", key.position - sessions_.size() + 1);
  graph.source = session.origin.file;
  graph.is_marked = is_copy || plan_.mark_sessions;
  graph.fault = session.fault;
  return graph;
}

std::string SessionCatalog::describe() const {
  const std::uint64_t copies = *size() - sessions_.size();
  return fmt::format("{} of {}{}", count_of(sessions_.size(), "recorded session"),
                     describe_session_files(plan_),
                     copies == 0 ? "" : fmt::format(", repeated to make {}", with_commas(*size())));
}

bool SessionCatalog::passes_filter(std::string_view record, const RecordOrigin& origin) {
  try {
    const bool passes = filter_->keeps(record);
    if (!passes) ++filtered_;
    return passes;
  } catch (const Error& error) {
    throw Error{Diagnostic{origin.file, origin.line,
                           "the filter fails on this trace: " + error.diagnostics().front().problem}};
  }
}

void SessionCatalog::close() {
  const auto is_faulty = [](const RecordedSession& session) { return session.fault.has_value(); };
  if (const auto first = std::ranges::find_if(sessions_, is_faulty); first != sessions_.end()) {
    const auto count = static_cast<std::uint64_t>(std::ranges::count_if(sessions_, is_faulty));
    Diagnostic fault{first->origin.file, first->origin.line,
                     "this session cannot be replayed: " + *first->fault};
    if (count > 1) fault.problem += fmt::format("; nor can {} more", with_commas(count - 1));
    if (count == sessions_.size()) throw Error{fault};
    fault.hint = plan_.skip_invalid_files
                     ? "such sessions are left out"
                     : "such sessions are reported as failed; skip_invalid_files: true leaves them out";
    log::warning(fault);
    if (plan_.skip_invalid_files) std::erase_if(sessions_, is_faulty);
  }
  if (sessions_.empty()) {
    throw Error{Diagnostic{
        .file = describe_session_files(plan_),
        .problem = filtered_ == 0
                       ? "no session was found here"
                       : fmt::format("the filter keeps none of {}", count_of(filtered_, "session")),
        .hint = filtered_ == 0
                    ? "a session needs model calls with their messages, recorded by the conventions "
                      "of GenAI, OpenInference, OpenLLMetry or Vercel's AI SDK, or a Weka trace"
                    : ""}};
  }
  if (filter_)
    log::info(fmt::format("The filter keeps {} and leaves out {}", count_of(sessions_.size(), "session"),
                          with_commas(filtered_)));
}

}  // namespace inferometer::workload
