#include "records/presence.hpp"

#include <algorithm>

#include "records/sharding_codec.hpp"

namespace inferometer::records {

// These stay out of the unnamed namespace, where the codec's argument-dependent look-up would miss them.
// NOLINTBEGIN(misc-use-internal-linkage)
template <class Io>
void describe(Io& io, Subject<Io, Fact> fact) {
  io.required("name", fact.name);
  io.required("value", fact.value);
}

template <class Io>
void describe(Io& io, Subject<Io, Echo> echo) {
  io.required("process", echo.process);
  io.required("beats", echo.beats);
  io.required("least_lag_ns", echo.least_lag);
}

template <class Io>
void describe(Io& io, Subject<Io, Pact> pact) {
  io.required("leader", pact.leader);
  io.required("processes", pact.processes);
  io.required("sharding", pact.sharding);
  io.required("seed", pact.seed);
  io.required("anchor_unix_ns", pact.anchor);
  io.optional("refusal", pact.refusal);
}

template <class Io>
void describe(Io& io, Subject<Io, Readiness> ready) {
  io.required("step", ready.step);
  io.required("gone", ready.gone);
  io.required("start_ns", ready.start);
  io.required("settled", ready.is_settled);
}

template <class Io>
void describe(Io& io, Subject<Io, StageEnd> end) {
  io.required("step", end.step);
  io.required("at_ns", end.at);
  io.required("reach", end.reach);
}

template <class Io>
void describe(Io& io, Subject<Io, Halt> halt) {
  io.required("reason", halt.reason);
  io.required("cause", halt.cause);
}
// NOLINTEND(misc-use-internal-linkage)

namespace {

constexpr int presence_version = 1;

template <class Io>
void describe_presence(Io& io, Subject<Io, Presence> presence) {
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

bool is_sound(const Pact& pact) {
  return pact.processes.size() == pact.sharding.shards.size() && pact.leader < pact.processes.size() &&
         pact.anchor >= WallTime{};
}

}  // namespace

std::string to_json(const Presence& presence) {
  return versioned_json(presence_version, json::Writer::Layout::one_line,
                        [&](Encoder& encoder) { describe_presence(encoder, presence); });
}

Presence parse_presence(std::string_view json) {
  simdjson::dom::parser parser;
  Decoder decoder{parser, json};
  int version = 0;
  decoder.required("format_version", version);
  if (version != presence_version) {
    throw Error{fmt::format("has format version {}, and this release reads {}", version, presence_version),
                "run the same release for every shard"};
  }
  Presence presence;
  describe_presence(decoder, presence);
  if (presence.process == 0 || presence.clock < WallTime{} || (presence.pact && !is_sound(*presence.pact)))
    throw Error{"is damaged"};
  return presence;
}

}  // namespace inferometer::records
