#include "workload/fingerprint.hpp"

#include "base/error.hpp"
#include "sessions/sessions.hpp"

namespace inferometer::workload {
namespace {

constexpr int requests_looked_at = 16;

// Without media, whose bytes depend on the machine's codecs.
Rng with(Rng hash, const Request& request) {
  hash = hash.fork(request.prompt).fork(static_cast<std::uint64_t>(request.max_tokens));
  for (const std::uint32_t id : request.prompt_ids) hash = hash.fork(id);
  for (const Message& message : request.messages) {
    hash = hash.fork(message.content);
    for (const ContentPart& part : message.parts) hash = part.media ? hash : hash.fork(part.data);
  }
  return hash;
}

void add_requests(Rng& hash, const Workload& workload) {
  const auto sequencer = workload.start_stage({}, {}, Workload::Scope::all_shards);
  for (int i = 0; i < requests_looked_at; ++i) {
    const std::optional<Ticket> ticket = sequencer->next();
    if (!ticket) return;
    hash = with(hash, workload.build(*ticket));
  }
}

void add_first_turns(Rng& hash, const Workload& workload) {
  const auto sequencer = workload.start_sessions({}, {}, Workload::Scope::all_shards);
  for (int i = 0; i < requests_looked_at; ++i) {
    const std::optional<PlannedSession> session = sequencer->next();
    if (!session) return;
    if (session->graph->fault || session->graph->turns.empty()) continue;
    Transcript transcript{workload.sessions()->style(), *session};
    hash = with(hash, workload.build(transcript, 0));
  }
}

}  // namespace

std::uint64_t fingerprint(const Workload& workload) {
  Rng hash{0};
  try {
    (workload.sessions() ? add_first_turns : add_requests)(hash, workload);
  } catch (const Error&) {
    return hash.next();  // The stage tells of it, if it comes so far.
  }
  return hash.next();
}

}  // namespace inferometer::workload
