#include "run/shard_run.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/log.hpp"
#include "base/secrets.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "model/plan/accuracy.hpp"
#include "run/uploads.hpp"
#include "shards/facts.hpp"
#include "shards/merge.hpp"
#include "shards/mirror.hpp"
#include "shards/team.hpp"
#include "workload/fingerprint.hpp"

namespace inferometer::run {
namespace {

using Cause = records::Halt::Cause;

// Absent if the shards meet in the folder.
std::optional<BucketPlan> meeting_bucket(const Plan& plan) {
  const auto bucket = std::ranges::find(plan.buckets, false, &BucketPlan::timestamped);
  if (bucket != plan.buckets.end()) return *bucket;
  if (plan.storage.folder && !plan.storage.timestamped) return std::nullopt;
  throw Error{"shards need a place to meet, whose name does not depend on the time",
              "give --out a folder that all of them can reach, or give a bucket a path without {timestamp}"};
}

shards::Team::Setup setup_of(const SharedConfig& config, Shard shard, const std::stop_token& stop) {
  const Plan& plan = config.plan;
  // A seed from the clock is in the saved config, with all that follows from it.
  const Plan fixed = config.has_seed ? plan : config.with_seed(0);
  std::vector<records::Fact> facts = shards::facts_of_config(fixed.saved_config(fixed));
  if (!config.has_seed) std::erase_if(facts, [](const auto& fact) { return fact.name == "load.base_seed"; });
  facts.push_back({"the release", std::string{version()}});
  if (!plan.strict) facts.push_back({"--no-strict", "set"});
  if (plan.load.max_in_flight) {
    facts.push_back({"the cap on requests in flight, over all of load.num_workers,",
                     std::to_string(*plan.load.max_in_flight)});
  }
  return {shard, plan.load.shard_timeouts, plan.seed, std::move(facts),
          [stop] { return stop.stop_requested(); }};
}

std::optional<shards::Part> part_of_run(const report::RunFolder& folder, std::uint64_t run,
                                        std::uint32_t rank) {
  try {
    static_cast<void>(report::names_in(folder.folder()));  // Makes an NFS client look again.
    shards::Part part = shards::open_part(folder);
    if (part.run_id() == run && part.rank() == rank) return part;
  } catch (const Error& error) {
    log::debug(error.what());
  }
  return std::nullopt;
}

// Empty without accuracy phases.
std::string accuracy_rows_of(const RunInfo& info) {
  std::string text;
  if (!info.accuracy) return text;
  for (const AccuracyDataset& dataset : info.accuracy->datasets)
    text += fmt::format("; {} in {}", count_of(dataset.rows, "row"), dataset.name);
  return text;
}

}  // namespace

Outcome execute_shard(const SharedConfig& whole, Shard shard, Observer& observer,
                      const std::stop_token& stop) {
  ShardRun run{whole, shard, stop};
  try {
    return execute(run.plan(), observer, stop, {.shard = &run});
  } catch (const Error& error) {
    run.fail(error);
    throw;
  }
}

void require_divisible(const Plan& plan) {
  const auto refuse = [](std::string_view what, std::string_view why, std::string hint) {
    throw Error{fmt::format("{} cannot go with --shard, as {}", what, why), std::move(hint)};
  };
  constexpr std::string_view needs_all = "it steers by the replies, of which a shard sees only its own";
  if (plan.load.sweep) refuse("load.sweep", needs_all, "list the rates in load.stages");
  if (plan.load.until_precise) refuse("load.until_precise", needs_all, "remove it");
  if (plan.load.on_overload != OnOverload::go_on) refuse("load.on_overload", needs_all, "remove it");
}

struct ShardRun::State {
  State(const SharedConfig& asked, Shard own, std::stop_token token)
      : shard{own},
        stop{std::move(token)},
        bucket{meeting_bucket(asked.plan)},
        out{*asked.plan.storage.folder, asked.plan.storage.file_prefix},
        team{bucket ? shards::board_in(*bucket) : shards::board_in(out), setup_of(asked, own, stop)},
        plan{asked.with_seed(team.pact().seed)},
        whole{plan} {}

  std::uint64_t run() const { return team.pact().sharding.run; }

  std::string safe(std::string text) const {
    redact(text, whole.secrets);
    return text;
  }

  std::vector<shards::Part> gather() {
    std::vector<shards::Part> parts;
    for (std::uint32_t rank = 0; rank < shard.count; ++rank) {
      if (!team.pact().sharding.shards[rank].joined) continue;
      const report::RunFolder folder = shards::folder_of(out, rank);
      if (bucket && !part_of_run(folder, run(), rank)) shards::fetch_mirrored(*bucket, run(), rank, folder);
      if (auto part = part_of_run(folder, run(), rank)) parts.push_back(std::move(*part));
    }
    if (parts.empty()) throw Error{Diagnostic{out.folder(), 0, "the records of every shard are gone"}};
    return parts;
  }

  Outcome merge(const report::Presenter& present) {
    log::info(fmt::format("Shard {} is merging the records", shard.rank));
    const std::vector<shards::Part> parts = gather();
    const shards::Merged merged = shards::merge(parts, out, present);
    if (!uploads) uploads.emplace(whole, parts.front().run.info.config_yaml);
    const std::optional<records::Halt> halt = team.halted();
    const bool had_error = !uploads->finish(out) || (halt && halt->cause == Cause::error);
    return judge(merged.outcome, had_error, halt || merged.failed_gate, whole.strict);
  }

  const Shard shard;
  const std::stop_token stop;
  const std::optional<BucketPlan> bucket;
  const report::RunFolder out;
  shards::Team team;
  Plan plan;
  const Plan whole;
  std::optional<Uploads> uploads;
  std::optional<shards::Mirror> mirror;
  std::optional<StageId> stage;
  std::uint64_t reach = 0;
};

ShardRun::ShardRun(const SharedConfig& whole, Shard shard, const std::stop_token& stop) {
  log::hide(whole.plan.secrets);
  require_divisible(whole.plan);
  state_ = std::make_unique<State>(whole, shard, stop);
  Plan& plan = state_->plan;
  plan.load.shard = shard;
  const report::RunFolder own = shards::folder_of(state_->out, shard.rank);
  own.create();  // With this in it, the uploads take only a run's files from the folder above.
  plan.storage = {.folder = own.folder(), .file_prefix = own.prefix()};
  plan.buckets.clear();
  if (!leads()) plan.server_metrics.reset();
  if (leads() && plan.server.type == ServerType::sim && shard.count > 1) {
    log::warning(
        {.problem = "each shard has a built-in simulator of its own, so no server gets the whole load",
         .hint = "start one with `inferometer sim`, and give its --url"});
  }
  log::info(fmt::format("This is shard {}/{}, with seed {}", shard.rank, shard.count, plan.seed));
}

ShardRun::~ShardRun() = default;

const Plan& ShardRun::plan() const { return state_->plan; }
Instant ShardRun::anchor() const { return state_->team.anchor(); }
bool ShardRun::leads() const { return state_->team.pact().leader == state_->shard.rank; }
std::uint64_t ShardRun::run_id() const { return state_->run(); }

void ShardRun::describe(RunInfo& info, const workload::Workload& workload) {
  const records::Pact& pact = state_->team.pact();
  info.anchor = pact.anchor;
  info.sharding = std::make_shared<Sharding>(pact.sharding);
  state_->team.state_facts(
      {{"the model", info.model},
       {"the tokenizer", info.tokenizer},
       {"the workload", info.workload + accuracy_rows_of(info)},
       {"a hash of the first prompts", fmt::format("{:016x}", workload::fingerprint(workload))}});
  if (!leads()) return;
  // Now, so that an earlier run's reports are not taken for this one's should no shard live to merge.
  state_->out.clear();
  state_->uploads.emplace(state_->whole, info.config_yaml);
}

void ShardRun::begin(const report::RunOutput& output) {
  if (state_->bucket) state_->mirror.emplace(*state_->bucket, run_id(), state_->shard.rank, *output.folder());
}

void ShardRun::add(const Record& record) {
  if (record.id.phase == Phase::measure && !record.turn)
    state_->reach = std::max(state_->reach, record.id.index + 1);
}

void ShardRun::add(const SessionRecord& session) {
  if (session.stage.phase == Phase::measure) state_->reach = std::max(state_->reach, session.number + 1);
}

void ShardRun::await_end_of_warmup() {
  if (state_->stage && state_->stage->phase == Phase::warmup) state_->team.end_stage(now() - anchor(), 0);
}

std::optional<Duration> ShardRun::await_start(StageId stage) {
  state_->stage = stage;
  state_->reach = 0;
  const std::optional<Instant> start = state_->team.start_stage();
  return start ? std::optional{*start - anchor()} : std::nullopt;
}

StageResult ShardRun::await_end(StageResult own) {
  if (own.status == Status::interrupted) return own;
  const records::StageEnd end = state_->team.end_stage(own.end, state_->reach);
  state_->reach = end.reach;
  own.end = end.at;
  return own;
}

std::uint64_t ShardRun::reach_of_all() const { return state_->reach; }

void ShardRun::stop_all(Cause cause, const Diagnostic& reason) {
  state_->team.halt({cause, state_->safe(fmt::format("shard {}: {}", state_->shard.rank, reason.problem))});
}

bool ShardRun::has_open_breaker() {
  const std::optional<records::Halt> halt = state_->team.halted();
  return halt && halt->cause == Cause::breaker_open;
}

bool ShardRun::must_stop() { return state_->team.must_stop() && !has_open_breaker(); }

Outcome ShardRun::finish(report::RunOutput& output, const report::Presenter& present) {
  // A scheduler's kill may soon follow its signal, and the merged reports matter more.
  if (!state_->stop.stop_requested()) output.save_reports();
  if (output.lost_output()) stop_all(Cause::error, {.problem = "its files cannot be written"});
  try {
    if (state_->mirror) state_->mirror->finish();
  } catch (const Error& error) {
    log::error(error.diagnostics().front());
    stop_all(Cause::error, error.diagnostics().front());
  }
  const shards::Team::Ending ending = state_->team.finish();
  if (!ending.is_to_merge) return ending.exit_code ? static_cast<Outcome>(*ending.exit_code) : Outcome::error;
  const Outcome outcome = state_->merge(present);  // If it throws, the next shard tries.
  state_->team.leave("", static_cast<int>(outcome));
  return outcome;
}

void ShardRun::fail(const Error& error) {
  state_->team.leave(state_->safe(error.diagnostics().front().problem));
}

}  // namespace inferometer::run
