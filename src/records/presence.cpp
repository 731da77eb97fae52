#include "records/presence.hpp"

#include "records/sharding_codec.hpp"

namespace inferometer::records {

// These stay out of the unnamed namespace, where the codec's argument-dependent look-up would miss them.
// NOLINTBEGIN(misc-use-internal-linkage)
void describe(auto& io, Stored<Fact> auto& fact) {
  io.required("name", fact.name);
  io.required("value", fact.value);
}

void describe(auto& io, Stored<Echo> auto& echo) {
  io.required("process", echo.process);
  io.required("beats", echo.beats);
  io.required("least_lag_ns", echo.least_lag);
}

void describe(auto& io, Stored<Pact> auto& pact) {
  io.required("leader", pact.leader);
  io.required("processes", pact.processes);
  io.required("sharding", pact.sharding);
  io.required("seed", pact.seed);
  io.required("anchor_unix_ns", pact.anchor);
  io.optional("refusal", pact.refusal);
}

void describe(auto& io, Stored<Readiness> auto& ready) {
  io.required("step", ready.step);
  io.required("gone", ready.gone);
  io.required("start_ns", ready.start);
  io.required("settled", ready.is_settled);
}

void describe(auto& io, Stored<StageEnd> auto& end) {
  io.required("step", end.step);
  io.required("at_ns", end.at);
  io.required("reach", end.reach);
}

void describe(auto& io, Stored<Halt> auto& halt) {
  io.required("reason", halt.reason);
  io.required("cause", halt.cause);
}

void describe(auto& io, Stored<Presence> auto& presence) {
  io.required("shard", presence.shard);
  io.required("process", presence.process);
  io.optional("host", presence.host);
  io.required("beat", presence.beat);
  io.required("clock_unix_ns", presence.clock);
  io.required("state", presence.state);
  io.required("facts", presence.facts);
  io.required("seed", presence.seed);
  io.required("echoes", presence.echoes);
  io.sparse("out_of_time", presence.is_out_of_time);
  io.optional("pact", presence.pact);
  io.required("ready", presence.ready);
  io.required("ended", presence.ended);
  io.required("lost", presence.lost);
  io.optional("halt", presence.halt);
  io.sparse("signalled", presence.is_signalled);
  io.optional("failure", presence.failure);
  io.optional("exit_code", presence.exit_code);
}
// NOLINTEND(misc-use-internal-linkage)

namespace {

constexpr int presence_version = 1;

bool is_sound(const Pact& pact) {
  return pact.processes.size() == pact.sharding.shards.size() && pact.leader < pact.processes.size() &&
         pact.anchor >= WallTime{};
}

}  // namespace

std::string to_json(const Presence& presence) {
  return versioned_json(presence_version, json::Writer::Layout::one_line, presence);
}

Presence parse_presence(std::string_view json) {
  auto presence = parse_versioned<Presence>(json, presence_version, "run the same release for every shard");
  if (presence.process == 0 || presence.clock < WallTime{} || (presence.pact && !is_sound(*presence.pact)))
    throw Error{"is damaged"};
  return presence;
}

}  // namespace inferometer::records
