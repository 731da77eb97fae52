#include "workload/workload.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <filesystem>
#include <map>
#include <utility>

#include "datasets/constraints.hpp"
#include "sessions/sessions.hpp"
#include "traces/stages.hpp"
#include "traces/trace.hpp"
#include "workload/part.hpp"
#include "workload/shares.hpp"

namespace inferometer::workload {
namespace {

// Dealing out a longer stage of a mix would delay the start, so it is checked as an endless one is.
constexpr std::uint64_t most_dealt_ahead = 10'000'000;

struct Traces {
  std::shared_ptr<const Trace> times, lengths;
};

bool same_rows(const TracePlan& a, const TracePlan& b) {
  return a.file == b.file && a.start == b.start && a.duration == b.duration;
}

Traces open_traces(const Plan& plan) {
  Traces traces;
  const BadRows bad_rows = plan.data.dataset.bad_rows;
  if (plan.load.type == LoadType::trace_replay)
    traces.times = std::make_shared<Trace>(plan.load.trace.value(), TraceRules{bad_rows, plan.seed});
  if (!plan.data.trace) return traces;
  const bool shared = traces.times && same_rows(traces.times->plan(), *plan.data.trace);
  traces.lengths = shared ? traces.times : std::make_shared<Trace>(*plan.data.trace, TraceRules{bad_rows});
  return traces;
}

// A log of requests with their times.
bool is_replayed_dataset(const Plan& plan) {
  const std::string& path = plan.data.dataset.path;
  std::error_code ignored;
  return plan.load.trace && !path.empty() &&
         (path == plan.load.trace->file || std::filesystem::equivalent(path, plan.load.trace->file, ignored));
}

std::span<const DataPlan> workloads_of(const Plan& plan) {
  return plan.data.mix.empty() ? std::span{&plan.data, 1} : std::span{plan.data.mix};
}

std::vector<double> weights_of(const auto& choices, auto weight) {
  std::vector<double> weights(choices.size());
  std::ranges::transform(choices, weights.begin(), weight);
  return weights;
}

// All that it refers to must outlive the sequencer.
struct SequencerInputs {
  RequestId first;
  const Stage& stage;
  Seed arrival_seed;
  const Trace* times;  // Or null.
  const Shares& mix;
  std::vector<std::shared_ptr<Part::Reader>> readers;  // One for each choice of `mix`.
};

class StageSequencer final : public Sequencer {
 public:
  explicit StageSequencer(SequencerInputs inputs) : in_{std::move(inputs)}, id_{in_.first} {
    if (in_.stage.open_loop) arrivals_.emplace(*in_.stage.open_loop, in_.arrival_seed, id_.stage);
    if (in_.times) rows_ = in_.times->replay();
  }

  std::optional<Ticket> next() override {
    const Stage& stage = in_.stage;
    while (id_.index != stage.count) {
      Ticket ticket{.id = id_,
                    .due = next_due(),
                    .number = stage.first_number + id_.index * stage.number_step,
                    .part = in_.mix.choice(id_.stage, id_.index)};
      if (!stage.count && ticket.due && ticket.due >= stage.length) break;
      ++id_.index;
      std::optional<Item> item = in_.readers[ticket.part]->next();
      if (!item) continue;
      ticket.lengths = item->lengths;
      ticket.payload = std::move(item->payload);
      ticket.skipped_rows = item->skipped_rows;
      ticket.row = item->row;
      const std::uint64_t first_pass =
          first_passes_.try_emplace(ticket.part, item->pass.number).first->second;
      ticket.pass = {item->pass.number - std::min(first_pass, item->pass.number), item->pass.shares_system};
      return ticket;
    }
    return std::nullopt;
  }

 private:
  std::optional<Duration> next_due() {
    if (arrivals_) return arrivals_->next();
    if (!rows_) return std::nullopt;
    std::optional<TraceRow> row = rows_->next();
    if (!row && id_.phase == Phase::warmup) {
      // A warm-up that outlasts the trace starts it again, one mean gap later.
      const Duration length = in_.times->time_of(in_.times->size());
      lap_start_ += length + std::max<Duration>(length / static_cast<std::int64_t>(in_.times->size()), 1ms);
      rows_ = in_.times->replay();
      row = rows_->next();
    }
    if (!row) fail_as_changed(in_.times->plan().file);
    return lap_start_ + row->time;
  }

  SequencerInputs in_;
  RequestId id_;
  std::optional<schedule::Arrivals> arrivals_;
  std::unique_ptr<TraceRows> rows_;
  Duration lap_start_{};
  std::map<std::size_t, std::uint64_t> first_passes_;  // By part.
};

std::uint64_t number_of(const Ticket& ticket) { return ticket.id.index; }
std::uint64_t number_of(const PlannedSession& session) { return session.number; }

// Goes through the whole stage, and hands out only what the stripe owns.
template <class T>
std::unique_ptr<Stream<T>> striped(std::unique_ptr<Stream<T>> whole, const schedule::Stripe& stripe) {
  return stream_of([whole = std::move(whole), stripe]() -> std::optional<T> {
    if (stripe.is_empty()) return std::nullopt;  // The whole may be endless.
    while (true) {
      std::optional<T> item = whole->next();
      if (!item || stripe.owns(number_of(*item))) return item;
    }
  });
}

}  // namespace

struct Workload::State {
  State(const Plan& plan, const Tokenizer& tokenizer, const std::optional<expr::ChatTemplate>& chat_template)
      : seed{plan.seed},
        is_shard{plan.load.shard.has_value()},
        traces{open_traces(plan)},
        stages{lay_out_stages(plan.load, traces.times.get(), traces.lengths.get())},
        mix{weights_of(workloads_of(plan), &DataPlan::weight), seed, "mix"},
        adapters{plan.load.adapters},
        adapter_shares{weights_of(adapters, &AdapterShare::share), seed, "adapter"},
        constraints{plan},
        all_at_once{plan.load.all_at_once},
        adapters_in_turn{plan.load.adapters_in_turn},
        warmup_plan{plan.load.warmup.value_or(WarmupPlan{})} {
    if (plan.load.warmup) warmup = lay_out_warmup(warmup_plan, stages.front());
    if (plan.data.sessions) {
      sessions.emplace(plan, tokenizer, chat_template);
      if (is_shard && warmup && warmup->count) count_own_warmup_turns();
      return;
    }
    for (const StagePlan& stage : plan.load.stages) stripes.emplace_back(plan.load, stage);
    std::shared_ptr<const WordPool> words;
    for (const DataPlan& data : workloads_of(plan))
      parts.emplace_back(plan, data, tokenizer, chat_template,
                         is_replayed_dataset(plan) ? traces.times : traces.lengths, words);
    if (plan.load.single_pass) end_with_rows(stages.front(), parts.front());
    check_parts();
    is_meant_cold = (!warmup || plan.load.warmup->salt) && std::ranges::all_of(parts, &Part::is_meant_cold);
  }

  std::unique_ptr<SessionSequencer> start_sessions(StageId id, std::span<const std::uint64_t> used) const {
    return striped(sessions->start(id, stage_of(id), used), sessions->limits(id, stage_of(id)).stripe);
  }

  void count_own_warmup_turns() {
    const auto sequencer = start_sessions({Phase::warmup, 0}, {});
    while (const auto session = sequencer->next()) own_warmup_turns += session->graph->turns.size();
  }

  void end_with_rows(Stage& stage, const Part& part) const {
    if (part.items().bounds || traces.times || !stage.count) return;
    const auto items = part.items().read(0);
    std::uint64_t count = 0;
    while (count < stage.count && items->next().value().pass.number == 0) ++count;
    if (count < stage.count) shorten(stage, count, nullptr);
  }

  void check_parts() {
    std::vector<StageCounts> counts(parts.size(), StageCounts(stages.size()));
    for (std::uint32_t stage = 0; stage < stages.size(); ++stage) {
      const std::optional<std::uint64_t> count = stages[stage].count;
      if (!count || (parts.size() > 1 && count > most_dealt_ahead)) continue;
      for (std::size_t part = 0; const std::uint64_t dealt : mix.tally(stage, *count))
        counts[part++][stage] = dealt;
    }
    for (std::size_t part = 0; part < parts.size(); ++part) {
      checks.push_back(check_lengths(parts[part].limits(), parts[part].items(), counts[part]));
      if (!parts[part].limits().has_own_times) close_gaps(checks.back().skipped);
    }
  }

  // The next item takes the place of one that is skipped, which keeps the rate. Only a trace's rows run out.
  void close_gaps(std::vector<std::uint64_t>& skipped) {
    for (std::size_t i = 0; i < stages.size(); ++i) {
      const std::uint64_t fewer = std::exchange(skipped[i], 0);
      if (traces.lengths && fewer > 0) shorten(stages[i], *stages[i].count - fewer, traces.times.get());
    }
  }

  Request finish(Request request) const {
    constraints.apply(request);
    place(request);
    return request;
  }

  void place(Request& request) const {
    if (all_at_once) request.due = 0s;
    if (is_meant_cold) request.sharing = {};
    const RequestId& id = request.id;
    if (id.phase == Phase::warmup) {
      if (warmup_plan.at_once && request.due) request.due = 0s;
      request.max_tokens = std::min(request.max_tokens, warmup_plan.max_tokens.value_or(request.max_tokens));
    }
    if (!adapters.empty()) {
      request.tags.adapter =
          adapters[adapters_in_turn ? id.index % adapters.size() : adapter_shares.choice(id.stage, id.index)]
              .name;
    }
  }

  const Stage& stage_of(StageId id) const {
    return id.phase == Phase::warmup ? warmup.value() : stages.at(id.stage);
  }

  Seed seed;
  bool is_shard;
  std::vector<schedule::Stripe> stripes;  // Of each stage of plain requests.
  std::uint64_t own_warmup_turns = 0;
  bool is_meant_cold = false;
  Traces traces;
  std::vector<Stage> stages;
  std::optional<Stage> warmup;
  Shares mix;
  std::vector<AdapterShare> adapters;
  Shares adapter_shares;
  Constraints constraints;
  bool all_at_once, adapters_in_turn;
  WarmupPlan warmup_plan;
  std::deque<Part> parts;
  std::vector<LengthCheck> checks;
  std::optional<Sessions> sessions;  // In place of the parts.
};

Workload::Workload(const Plan& plan, const Tokenizer& tokenizer,
                   const std::optional<expr::ChatTemplate>& chat_template)
    : state_{std::make_unique<State>(plan, tokenizer, chat_template)} {}

Workload::Workload(Workload&&) noexcept = default;
Workload& Workload::operator=(Workload&&) noexcept = default;
Workload::~Workload() = default;

std::string Workload::describe() const {
  std::string text = state_->sessions ? state_->sessions->describe() : "";
  for (std::size_t i = 0; i < state_->parts.size(); ++i) {
    const DataPlan& data = state_->parts[i].plan();
    if (i > 0) text += " + ";
    if (!data.label.empty()) text += fmt::format("{} (weight {:g}): ", data.label, data.weight);
    text += state_->parts[i].describe();
    if (!state_->checks[i].summary.empty()) text += "; " + state_->checks[i].summary;
  }
  const Traces& traces = state_->traces;
  if (traces.times && traces.times != traces.lengths) text += ", at the times of " + traces.times->describe();
  return text + state_->constraints.describe();
}

bool Workload::is_meant_cold() const { return state_->is_meant_cold; }

std::vector<StageId> Workload::stages() const {
  std::vector<StageId> ids;
  if (state_->warmup) ids.push_back({Phase::warmup, 0});
  for (std::uint32_t stage = 0; stage < state_->stages.size(); ++stage)
    ids.push_back({Phase::measure, stage});
  return ids;
}

std::optional<std::uint64_t> Workload::request_count(StageId id) const {
  std::optional<std::uint64_t> count = state_->stage_of(id).count;
  if (!count || id.phase == Phase::warmup) return count;
  for (const LengthCheck& check : state_->checks) *count -= check.skipped.at(id.stage);
  return count;
}

std::optional<std::uint64_t> Workload::own_request_count(StageId id) const {
  const std::optional<std::uint64_t> count = request_count(id);
  if (!count || !state_->is_shard) return count;
  if (!state_->sessions) return state_->stripes.at(id.stage).share(*count);
  return id.phase == Phase::warmup ? std::optional{state_->own_warmup_turns} : std::nullopt;
}

std::optional<Duration> Workload::length(StageId id) const { return state_->stage_of(id).length; }

std::unique_ptr<Sequencer> Workload::start_stage(StageId id, std::span<const std::uint64_t> sent,
                                                 Scope scope) const {
  const State& state = *state_;
  std::vector<std::uint64_t> earlier(state.parts.size());
  for (std::uint32_t stage = 0; stage < id.stage; ++stage) {
    const std::uint64_t count = state.stages[stage].count.value_or(stage < sent.size() ? sent[stage] : 0);
    std::ranges::transform(earlier, state.mix.tally(stage, count), earlier.begin(), std::plus{});
  }
  const bool is_warmup = id.phase == Phase::warmup;
  SequencerInputs inputs{.first = {id.phase, id.stage},
                         .stage = state.stage_of(id),
                         .arrival_seed = is_warmup ? state.warmup_plan.seed : state.seed,
                         .times = state.traces.times.get(),
                         .mix = state.mix};
  for (std::size_t i = 0; i < state.parts.size(); ++i) {
    const Part& part = state.parts[i];
    inputs.readers.push_back(is_warmup ? part.read_for_warmup()
                                       : part.read(id.stage, earlier[i], !inputs.stage.count));
  }
  std::unique_ptr<Sequencer> whole = std::make_unique<StageSequencer>(std::move(inputs));
  return scope == Scope::all_shards ? std::move(whole)
                                    : striped(std::move(whole), state.stripes.at(id.stage));
}

Request Workload::build(const Ticket& ticket) const {
  return state_->finish(state_->parts[ticket.part].build(ticket));
}

Outline Workload::outline(const Ticket& ticket) const {
  Outline outline = state_->parts[ticket.part].outline(ticket, !state_->is_meant_cold);
  state_->place(outline.request);
  return outline;
}

const Sessions* Workload::sessions() const { return state_->sessions ? &*state_->sessions : nullptr; }

SessionLimits Workload::session_limits(StageId id) const {
  return state_->sessions->limits(id, state_->stage_of(id));
}

std::unique_ptr<SessionSequencer> Workload::start_sessions(StageId id, std::span<const std::uint64_t> used,
                                                           Scope scope) const {
  if (scope == Scope::all_shards) return state_->sessions->start(id, state_->stage_of(id), used);
  return state_->start_sessions(id, used);
}

Request Workload::build(Transcript& transcript, std::uint32_t turn) const {
  return state_->finish(transcript.compose(turn));
}

Outline Workload::outline(Transcript& transcript, std::uint32_t turn) const {
  Outline outline = transcript.outline(turn);
  state_->place(outline.request);
  return outline;
}

}  // namespace inferometer::workload
