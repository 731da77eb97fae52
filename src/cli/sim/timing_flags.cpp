#include "cli/sim/timing_flags.hpp"

#include <fmt/format.h>

#include <bit>

#include "base/error.hpp"
#include "base/log.hpp"
#include "sim/model/profile.hpp"

namespace inferometer::cli {
namespace {

constexpr Duration max_delay = 24h;

void add_number(Options& options, const std::string& name, const std::string& help,
                std::optional<double>& target, double min, double max) {
  options.add(name, "X", help, [&target, min, max](const std::string& value) {
    target = flags::parse_real_number(value, min, max);
  });
}

void check_spread(std::string_view flag, Duration mean, Duration std_dev) {
  if (std_dev * 10 > mean * 3) throw UsageError{fmt::format("{0}-std-dev may be at most 30% of {0}", flag)};
}

void warn_unused(std::string_view flags, std::string_view reason) {
  log::warning({.problem = fmt::format("{}: no effect {}", flags, reason)});
}

}  // namespace

SimTimingFlags::SimTimingFlags(Options& options) {
  add_batching(options);
  add_delays(options);
  add_limits(options);
  add_cache(options);
}

// A bare number is milliseconds, as in llm-d-inference-sim's older releases.
void SimTimingFlags::add_delay(Options& options, const std::string& name, const std::string& help,
                               Duration& target) {
  options.add(name, "TIME", help + " Default: 0.", [this, name, &target](const std::string& value) {
    const bool bare = value.find_first_not_of("0123456789.") == std::string::npos;
    const auto delay = parse_duration(bare ? value + "ms" : value);
    if (!delay || *delay > max_delay) {
      throw Error{fmt::format("\"{}\" is not a time from 0 to 24h", value),
                  "write it like 250us, 12ms or 2s"};
    }
    target = *delay;
    if (target > 0s) delays_given_.push_back(name);
  });
}

void SimTimingFlags::add_delays(Options& options) {
  const std::string spread = "Its standard deviation.";
  add_delay(options, "--time-to-first-token", "From getting a slot to the first token.", first_token_.fixed);
  add_delay(options, "--time-to-first-token-std-dev", spread, first_token_.std_dev);
  add_delay(options, "--inter-token-latency", "From one token to the next.", inter_token_.mean);
  add_delay(options, "--inter-token-latency-std-dev", spread, inter_token_.std_dev);
  add_delay(options, "--prefill-overhead", "The fixed part of a per-token prefill.", prefill_.fixed);
  add_delay(options, "--prefill-time-per-token", "For each prompt token that is not cached.",
            prefill_.per_token);
  add_delay(options, "--prefill-time-std-dev", "Of the whole prefill.", prefill_.std_dev);
  add_delay(options, "--kv-cache-transfer-latency", "In place of a prefill done elsewhere.", transfer_.fixed);
  add_delay(options, "--kv-cache-transfer-latency-std-dev", spread, transfer_.std_dev);
  add_delay(options, "--kv-cache-transfer-time-per-token", "The same, for each prompt token.",
            transfer_per_token_.per_token);
  add_delay(options, "--kv-cache-transfer-time-std-dev", "Of the whole transfer.",
            transfer_per_token_.std_dev);
  options.add("--latency-calculator", "constant|per-token",
              "How the first token is timed. Default: constant if such a time is given.",
              [this](const std::string& value) {
                if (value.empty()) return;
                if (value != "constant" && value != "per-token") {
                  throw Error{fmt::format("\"{}\" is not a calculator", value),
                              "choose constant or per-token"};
                }
                calculator_ = value == "constant" ? Calculator::constant : Calculator::per_token;
                delays_given_.emplace_back("--latency-calculator");
              });
  add_number(options, "--time-factor-under-load", "The slowdown with every slot taken. Default: 1.",
             factor_under_load_, 1, 1000);
  options.add_switch(
      "--bunch-tokens",
      "From 10,000 tokens a second, save CPU by holding any but a reply's first and last for up "
      "to 0.5 ms. On, unless --bunch-tokens=false.",
      [this](bool is_on) {
        bunches_tokens_ = is_on;
        delays_given_.emplace_back("--bunch-tokens");
      });
}

void SimTimingFlags::add_limits(Options& options) {
  options.add("--max-num-seqs", "Requests served at once; others wait. Default: 1024.", slots_, 1,
              sim::max_slots);
  options.add("--max-waiting-queue-length", "Requests that may wait; others get 503.", queue_length_, 0,
              1'000'000'000);
  options.add("--max-model-len", "Tokens in a prompt and its reply. Default: 131072.", context_, 2,
              sim::max_context);
  options.add("--max-loras", "Adapters in use at once; requests for others wait.", adapter_slots_, 1,
              100'000);
  options.add("--max-cpu-loras", "At least --max-loras. Loading takes no time, from wherever.", cpu_adapters_,
              0, 1'000'000);
}

void SimTimingFlags::add_cache(Options& options) {
  options.add_switch("--enable-kvcache,--enable-prefix-caching",
                     "Keep a prefix cache. --enable-kvcache=false turns a profile's off.",
                     [this](bool is_on) { keeps_prefixes_ = is_on; });
  options.add("--kv-cache-size", "Blocks in the KV cache. Default: 1024.", blocks_, 1, sim::max_kv_blocks);
  options.add("--block-size", "Tokens in a block, a power of two. Default: 16.", block_size_, 8, 128);
  options.add("--hash-seed", "TEXT", "Varies the hashes of blocks.", hash_seed_);
  add_number(options, "--global-cache-hit-threshold",
             "Turn away prompts with a smaller share cached. Default: 0.", hit_threshold_, 0, 1);
}

void SimTimingFlags::add_batching(Options& options) {
  options.add(
      "--profile", "NAME",
      fmt::format("Batch as an engine does, in place of set delays, with limits of its own: a file, or {}.",
                  fmt::join(sim::shipped_profiles(), ", ")),
      profile_);
  options.add("--max-num-batched-tokens", "With a profile: tokens in a step.", token_budget_, 1,
              sim::max_context);
  options.add("--draft-tokens", "With a profile: speculative tokens a step.", draft_tokens_, 0,
              sim::max_draft_tokens);
  add_number(options, "--draft-acceptance", "The chance that each is accepted.", acceptance_, 0, 1);
}

sim::PromptDelay SimTimingFlags::choose(const sim::PromptDelay& constant, const sim::PromptDelay& per_token,
                                        const std::string& constant_flags,
                                        const std::string& per_token_flags) const {
  const sim::PromptDelay none;
  const bool is_constant = calculator_ ? calculator_ == Calculator::constant : constant != none;
  if (is_constant && per_token != none)
    warn_unused(per_token_flags, "with the constant --latency-calculator");
  if (!is_constant && constant != none)
    warn_unused(constant_flags, "with the per-token --latency-calculator");
  return is_constant ? constant : per_token;
}

sim::Delays SimTimingFlags::delays() const {
  check_spread("--time-to-first-token", first_token_.fixed, first_token_.std_dev);
  check_spread("--inter-token-latency", inter_token_.mean, inter_token_.std_dev);
  check_spread("--kv-cache-transfer-latency", transfer_.fixed, transfer_.std_dev);
  return {.prefill = choose(first_token_, prefill_, "--time-to-first-token",
                            "--prefill-overhead, --prefill-time-per-token"),
          .transfer = choose(transfer_, transfer_per_token_, "--kv-cache-transfer-latency",
                             "--kv-cache-transfer-time-per-token"),
          .inter_token = inter_token_,
          .factor_under_load = factor_under_load_.value_or(1)};
}

void SimTimingFlags::override_batching(sim::Batching& batching) const {
  if (!delays_given_.empty() || factor_under_load_ > 1) {
    throw UsageError{fmt::format("{} does not apply with --profile",
                                 delays_given_.empty() ? "--time-factor-under-load" : delays_given_.front()),
                     "a profile works out every delay; remove one of them"};
  }
  if (draft_tokens_ > 0 && !acceptance_ && batching.draft_tokens == 0) {
    throw UsageError{"--draft-tokens needs --draft-acceptance"};
  }
  if (token_budget_ > 0) batching.token_budget = token_budget_;
  if (draft_tokens_ >= 0) batching.draft_tokens = draft_tokens_;
  if (acceptance_ && batching.draft_tokens == 0) throw UsageError{"--draft-acceptance needs --draft-tokens"};
  batching.acceptance = acceptance_.value_or(batching.acceptance);
}

void SimTimingFlags::override_limits(sim::SchedulerSettings& settings) const {
  if (cpu_adapters_ > 0 && cpu_adapters_ < adapter_slots_) {
    throw UsageError{"--max-cpu-loras may not be below --max-loras"};
  }
  if (slots_ > 0) settings.slots = slots_;
  settings.queue_length = queue_length_;
  settings.adapter_slots = adapter_slots_;

  sim::CacheSettings& cache = settings.cache;
  if (block_size_ > 0) {
    if (!std::has_single_bit(static_cast<std::uint64_t>(block_size_))) {
      throw UsageError{"--block-size must be 8, 16, 32, 64 or 128"};
    }
    // A profile's memory stays what it is.
    if (settings.batching)
      cache.blocks = std::max<std::int64_t>(cache.blocks * cache.block_size / block_size_, 1);
    cache.block_size = block_size_;
  }
  if (blocks_ > 0) cache.blocks = blocks_;
  cache.keeps_prefixes = keeps_prefixes_.value_or(cache.keeps_prefixes);
  cache.hit_threshold = hit_threshold_.value_or(0);
  cache.hash_seed = Rng{0}.fork(hash_seed_).next();
  if (cache.keeps_prefixes) return;
  if (cache.hit_threshold > 0) warn_unused("--global-cache-hit-threshold", "without --enable-kvcache");
  if (!hash_seed_.empty()) warn_unused("--hash-seed", "without --enable-kvcache");
  if (block_size_ > 0 && !settings.batching) warn_unused("--block-size", "without --enable-kvcache");
  if (blocks_ > 0 && !settings.batching) warn_unused("--kv-cache-size", "without --enable-kvcache");
}

void SimTimingFlags::apply(sim::Settings& settings) const {
  const auto context = context_ > 0 ? std::optional{context_} : std::nullopt;
  if (profile_.empty()) {
    if (token_budget_ > 0) warn_unused("--max-num-batched-tokens", "without --profile");
    if (draft_tokens_ > 0 || acceptance_)
      throw UsageError{"--draft-tokens and --draft-acceptance need --profile"};
    settings.scheduler.delays = delays();
    settings.scheduler.bunches_tokens = bunches_tokens_;
    override_limits(settings.scheduler);
    settings.max_model_len = context.value_or(sim::default_max_model_len);
    return;
  }
  sim::Profile profile = sim::load_profile(profile_);
  override_batching(*profile.scheduler.batching);
  override_limits(profile.scheduler);
  settings.scheduler = profile.scheduler;
  settings.max_model_len = sim::context_length(profile, context);
  sim::announce(profile);
}

}  // namespace inferometer::cli
