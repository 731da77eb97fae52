#include "sim/model/profile.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/file.hpp"
#include "base/json_text.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "config/check.hpp"
#include "config/yaml_reader.hpp"
#include "sim/model/uncertainty.hpp"

namespace inferometer::embedded {
std::string_view llama_3_1_8b_h100();
std::string_view llama_3_1_8b_a100();
std::string_view llama_3_1_70b_4xh100();
std::string_view llama_3_2_3b_l40s();
std::string_view llama_3_2_1b_h100();
std::string_view llama_3_1_70b_2xa100();
std::string_view llama_3_3_70b_fp8_2xh200();
std::string_view llama_3_3_70b_fp8_2xb200();
std::string_view gpt_oss_120b_2xh100();
std::string_view qwen3_32b_4xh100();
}  // namespace inferometer::embedded

namespace inferometer::sim {
namespace {

using config::Findings;
using config::Node;
using config::Setting;

constexpr std::size_t max_profile_bytes = std::size_t{64} << 10U;

struct Shipped {
  std::string_view name;
  std::string_view (*text)();
};

constexpr std::array shipped{
    Shipped{"llama-3.1-8b-h100", embedded::llama_3_1_8b_h100},
    Shipped{"llama-3.1-8b-a100", embedded::llama_3_1_8b_a100},
    Shipped{"llama-3.1-70b-4xh100", embedded::llama_3_1_70b_4xh100},
    Shipped{"llama-3.2-3b-l40s", embedded::llama_3_2_3b_l40s},
    Shipped{"llama-3.2-1b-h100", embedded::llama_3_2_1b_h100},
    Shipped{"llama-3.1-70b-2xa100", embedded::llama_3_1_70b_2xa100},
    Shipped{"llama-3.3-70b-fp8-2xh200", embedded::llama_3_3_70b_fp8_2xh200},
    Shipped{"llama-3.3-70b-fp8-2xb200", embedded::llama_3_3_70b_fp8_2xb200},
    Shipped{"gpt-oss-120b-2xh100", embedded::gpt_oss_120b_2xh100},
    Shipped{"qwen3-32b-4xh100", embedded::qwen3_32b_4xh100},
};

struct StepTerm {
  std::string_view key;
  double StepCost::* seconds;
};

constexpr std::array step_terms{
    StepTerm{"overhead", &StepCost::overhead},
    StepTerm{"prefill_overhead", &StepCost::prefill_overhead},
    StepTerm{"per_prefill_token", &StepCost::per_prefill_token},
    StepTerm{"per_prefill_pair", &StepCost::per_prefill_pair},
    StepTerm{"per_decode_token", &StepCost::per_decode_token},
    StepTerm{"per_context_token", &StepCost::per_context_token},
};

struct StepCurve {
  std::string_view key;
  std::vector<double> StepCost::* seconds;
};

constexpr std::array step_curves{StepCurve{"by_batch", &StepCost::by_batch},
                                 StepCurve{"by_prefill", &StepCost::by_prefill}};

Setting count(std::string_view key, std::int64_t max) {
  return config::integer(key, "").at_least(1).at_most(static_cast<double>(max));
}
Setting amount(std::string_view key) { return config::number(key, "").at_least(1e-3).at_most(1e15); }
Setting share(std::string_view key) { return config::number(key, "").at_least(1e-3).at_most(1); }
// Plain numbers, since the smaller terms are well below a nanosecond.
Setting time(std::string_view key) {
  return config::number(key, "").at_least(0).at_most(3600).defaults_to("0");
}

Setting loads(std::string_view key, std::vector<Setting> keys = {}) {
  for (const std::string_view name : {"input_tokens", "output_tokens", "in_flight"})
    keys.push_back(amount(name).required());
  return config::list_of(config::block(key, "", std::move(keys)));
}

// docs/reference/simulator.md describes the keys.
Setting make_schema() {
  using config::block;
  std::vector<Setting> step;
  step.reserve(step_terms.size() + step_curves.size());
  for (const StepTerm& term : step_terms) step.push_back(time(term.key));
  for (const StepCurve& curve : step_curves)
    step.push_back(config::list_of(config::number(curve.key, "").within(0, 3600)));
  return block(
      "", "",
      {config::integer("version", "").required(), config::text("source", ""), config::text("credit", ""),
       block("model", "",
             {amount("parameters").required(), amount("layers").required(), amount("hidden_size").required(),
              amount("kv_heads").required(), amount("head_size").required(),
              amount("weight_bytes").defaults_to("2"), amount("kv_bytes").defaults_to("2")}),
       block("gpu", "",
             {count("count", 100'000).defaults_to("1"), amount("teraflops").required(),
              amount("bandwidth_gb_s").required(), amount("memory_gb").required(),
              share("compute_efficiency").defaults_to("1"), share("bandwidth_efficiency").defaults_to("1"),
              share("memory_utilization").defaults_to("0.9"),
              config::number("reserved_gb", "").at_least(0).defaults_to("2")}),
       block("step", "", std::move(step)).always(),
       block("engine", "",
             {time("request_overhead"), time("request_overhead_per_token"),
              loads("request_overhead_by_load", {config::number("weight", "").within(-1e6, 1e6).required()}),
              config::boolean("async_scheduling", "").defaults_to("false"),
              count("max_prompts_a_step", max_slots),
              config::boolean("reserve_output", "").defaults_to("false"),
              count("max_model_len", max_context).at_least(2).defaults_to("131072"),
              count("max_num_seqs", max_slots).defaults_to("1024"),
              count("max_num_batched_tokens", max_context).defaults_to("2048"),
              count("kv_blocks", max_kv_blocks), count("block_size", 1024).at_least(8).defaults_to("16"),
              config::boolean("prefix_cache", "").defaults_to("false")})
           .always(),
       block("client", "",
             {config::number("length_spread", "").within(0, 1).defaults_to("0"),
              config::number("requests_per_slot", "").within(1, 1000).defaults_to("10")})
           .always(),
       block("measured", "",
             {config::number("ttft_error", "").within(0, 10).required(),
              config::number("tpot_error", "").within(0, 10).required(), loads("loads").required()}),
       block("speculation", "",
             {count("draft_tokens", max_draft_tokens).required(),
              share("acceptance").at_least(0).required()})});
}

void check_version(const Node& root, const std::string& file) {
  const Node& version = root["version"];
  if (!root.is_map() || !version.is_set()) {
    throw Error{Diagnostic{
        .file = file,
        .problem = "is not a profile, as it has no version",
        .hint = fmt::format("a profile is YAML that starts with \"version: {}\"", profile_version)}};
  }
  if (version.text == "1" || version.text == std::to_string(profile_version)) return;
  throw Error{
      version.origin.diagnostic(fmt::format("this release reads profiles of version 1 to {}, not \"{}\"",
                                            profile_version, excerpt(version.text, 20)),
                                "a newer inferometer may read it")};
}

double weight_bytes(const Node& model) {
  return model["parameters"].number() * model["weight_bytes"].number();
}

double kv_bytes_a_token(const Node& model) {
  return 2 * model["layers"].number() * model["kv_heads"].number() * model["head_size"].number() *
         model["kv_bytes"].number();
}

StepCost::Roofline read_roofline(const Node& model, const Node& gpu) {
  const double gpus = gpu["count"].number();
  const double flops = gpus * gpu["teraflops"].number() * 1e12 * gpu["compute_efficiency"].number();
  const double bandwidth = gpus * gpu["bandwidth_gb_s"].number() * 1e9 * gpu["bandwidth_efficiency"].number();
  return {.compute_per_token = 2 * model["parameters"].number() / flops,
          .compute_per_pair = 4 * model["layers"].number() * model["hidden_size"].number() / flops,
          .read_weights = weight_bytes(model) / bandwidth,
          .read_per_context_token = kv_bytes_a_token(model) / bandwidth};
}

std::int64_t blocks_in_memory(const Node& model, const Node& gpu, std::int64_t block_size,
                              Findings& findings) {
  const double each_gb =
      gpu["memory_gb"].number() * gpu["memory_utilization"].number() - gpu["reserved_gb"].number();
  const double spare = gpu["count"].number() * each_gb * 1e9 - weight_bytes(model);
  const double blocks = spare / (kv_bytes_a_token(model) * static_cast<double>(block_size));
  if (blocks < 1) {
    findings.refuse(
        gpu["memory_gb"],
        fmt::format("leaves no room for a KV cache beside {:.3g} GB of weights", weight_bytes(model) / 1e9),
        "raise gpu.count, or lower model.weight_bytes");
  }
  return static_cast<std::int64_t>(std::clamp(blocks, 1.0, static_cast<double>(max_kv_blocks)));
}

Load read_load(const Node& load) {
  return {load["input_tokens"].number(), load["output_tokens"].number(), load["in_flight"].number()};
}

std::string load_keys(const Load& load) {
  return fmt::format("input_tokens: {:.1f}, output_tokens: {:.1f}, in_flight: {:.3f}", load.prompt_tokens,
                     load.output_tokens, std::max(load.in_flight, 1e-3));
}

EntryDelay read_entry_delay(const Node& engine) {
  EntryDelay entry{.fixed = engine["request_overhead"].seconds(),
                   .per_token = engine["request_overhead_per_token"].number()};
  for (const Node& bump : engine["request_overhead_by_load"].children)
    entry.by_load.push_back({LogLoad{read_load(bump)}, bump["weight"].number()});
  return entry;
}

Evidence read_evidence(const Node& measured, Findings& findings) {
  Evidence evidence{.ttft_error = measured["ttft_error"].number(),
                    .tpot_error = measured["tpot_error"].number()};
  for (const Node& load : measured["loads"].children) evidence.loads.push_back(read_load(load));
  if (evidence.loads.empty()) findings.refuse(measured["loads"], "is empty", "remove the block `measured`");
  return evidence;
}

Batching read_batching(const Node& root, Findings& findings) {
  Batching batching{.entry = read_entry_delay(root["engine"]),
                    .token_budget = root["engine.max_num_batched_tokens"].integer(),
                    .draft_tokens = root["speculation.draft_tokens"].optional_integer().value_or(0),
                    .acceptance = root["speculation.acceptance"].optional_number().value_or(0),
                    .lookahead = root["engine.async_scheduling"].is_true(),
                    .prompts_a_step = root["engine.max_prompts_a_step"].optional_integer(),
                    .reserves_output = root["engine.reserve_output"].is_true()};
  const Node& model = root["model"];
  const Node& gpu = root["gpu"];
  bool takes_time = false;
  for (const StepTerm& term : step_terms) {
    batching.cost.*term.seconds = root["step"][term.key].number();
    takes_time = takes_time || batching.cost.*term.seconds > 0;
  }
  for (const StepCurve& curve : step_curves) {
    for (const Node& knot : root["step"][curve.key].children) {
      (batching.cost.*curve.seconds).push_back(knot.number());
      takes_time = takes_time || knot.number() > 0;
    }
  }
  if (model.is_set() != gpu.is_set()) {
    findings.refuse(model.is_set() ? gpu : model, "is missing", "model and gpu go together");
  } else if (model.is_set()) {
    batching.cost.roofline = read_roofline(model, gpu);
  } else if (!takes_time) {
    findings.refuse(root["step"], "takes no time", "give model and gpu, or times under step");
  }
  return batching;
}

}  // namespace

std::vector<std::string_view> shipped_profiles() {
  std::vector<std::string_view> names(shipped.size());
  std::ranges::transform(shipped, names.begin(), &Shipped::name);
  return names;
}

Profile load_profile(const std::string& name_or_file) {
  if (const auto* found = std::ranges::find(shipped, name_or_file, &Shipped::name); found != shipped.end()) {
    return parse_profile(found->text(), name_or_file);
  }
  if (std::error_code failure; !std::filesystem::exists(name_or_file, failure) && !failure) {
    throw Error{fmt::format("there is no profile or file named \"{}\"", excerpt(name_or_file, 200)),
                "the built-in ones are " + fmt::to_string(fmt::join(shipped_profiles(), ", "))};
  }
  return parse_profile(read_file(name_or_file, max_profile_bytes), name_or_file);
}

Profile parse_profile(std::string_view bytes, const std::string& file) {
  static const Setting schema = make_schema();
  Findings findings;
  Node root = config::read_yaml(bytes, {.source = file}, findings);
  check_version(root, file);
  config::check_values(root, schema, true, findings);
  findings.raise();

  Profile profile;
  profile.text = bytes;
  profile.source = root["source"].text;
  profile.credit = root["credit"].text;
  profile.habits = {root["client.length_spread"].number(), root["client.requests_per_slot"].number()};
  if (root["measured"].is_set()) profile.evidence = read_evidence(root["measured"], findings);
  profile.max_model_len = root["engine.max_model_len"].integer();
  SchedulerSettings& settings = profile.scheduler;
  settings.slots = root["engine.max_num_seqs"].integer();
  settings.batching = read_batching(root, findings);
  findings.raise();
  CacheSettings& cache = settings.cache;
  cache.block_size = root["engine.block_size"].integer();
  cache.keeps_prefixes = root["engine.prefix_cache"].is_true();
  cache.blocks = root["engine.kv_blocks"].optional_integer().value_or(ample_kv_blocks);
  if (root["model"].is_set() && !root["engine.kv_blocks"].is_set()) {
    cache.blocks = blocks_in_memory(root["model"], root["gpu"], cache.block_size, findings);
  }
  findings.raise();
  return profile;
}

std::int64_t context_length(const Profile& profile, std::optional<std::int64_t> asked) {
  const CacheSettings& cache = profile.scheduler.cache;
  const std::int64_t room = cache.blocks * cache.block_size;
  if (asked > room) {
    throw Error{fmt::format("a context of {} tokens does not fit the profile's KV cache of {}", *asked, room),
                "ask for a shorter one, or give the cache more blocks"};
  }
  return asked.value_or(std::min(profile.max_model_len, room));
}

std::string describe_cache(const CacheSettings& cache) {
  if (cache.blocks == ample_kv_blocks) return "its KV cache is of unknown size, and never fills";
  return "its KV cache holds " +
         count_of(static_cast<std::uint64_t>(cache.blocks * cache.block_size), "token");
}

void announce(const Profile& profile) {
  log::info(fmt::format("Profile: {}; {}",
                        profile.source.empty() ? "no source given" : excerpt(profile.source, 300),
                        describe_cache(profile.scheduler.cache)));
  if (!profile.credit.empty()) log::info("Measurements: " + excerpt(profile.credit, 300));
  if (const auto warning = caveat(profile))
    log::warning({.problem = *warning, .hint = "`inferometer calibrate --url URL` fits one to your server"});
}

std::string to_yaml(const Profile& profile) {
  const SchedulerSettings& settings = profile.scheduler;
  const Batching& batching = *settings.batching;
  std::string text = fmt::format("version: {}\nsource: {}\n", profile_version, json_string(profile.source));
  if (!profile.credit.empty()) text += fmt::format("credit: {}\n", json_string(profile.credit));
  // YAML 1.1 reads an exponent as a number only after a decimal point.
  text += "step:\n";
  for (const StepTerm& term : step_terms)
    text += fmt::format("  {}: {:.4e}\n", term.key, batching.cost.*term.seconds);
  for (const StepCurve& curve : step_curves)
    text += fmt::format("  {}: [{:.3e}]\n", curve.key, fmt::join(batching.cost.*curve.seconds, ", "));
  text += fmt::format(
      "engine:\n  max_model_len: {}\n  max_num_seqs: {}\n  max_num_batched_tokens: {}\n  kv_blocks: {}\n"
      "  block_size: {}\n  prefix_cache: {}\n  async_scheduling: {}\n  reserve_output: {}\n",
      profile.max_model_len, settings.slots, batching.token_budget, settings.cache.blocks,
      settings.cache.block_size, settings.cache.keeps_prefixes, batching.lookahead, batching.reserves_output);
  if (batching.prompts_a_step) text += fmt::format("  max_prompts_a_step: {}\n", *batching.prompts_a_step);
  text += fmt::format("  request_overhead: {:.4e}\n  request_overhead_per_token: {:.4e}\n",
                      to_seconds(batching.entry.fixed), batching.entry.per_token);
  if (!batching.entry.by_load.empty()) text += "  request_overhead_by_load:\n";
  for (const EntryDelay::Bump& bump : batching.entry.by_load)
    text += fmt::format("    - {{{}, weight: {:.4f}}}\n", load_keys(bump.at.load()), bump.weight);
  text += fmt::format("client: {{length_spread: {:.3f}, requests_per_slot: {:g}}}\n",
                      profile.habits.length_spread, profile.habits.requests_per_slot);
  if (!profile.evidence) return text;
  text += fmt::format("measured:\n  ttft_error: {:.4f}\n  tpot_error: {:.4f}\n  loads:\n",
                      profile.evidence->ttft_error, profile.evidence->tpot_error);
  for (const Load& load : profile.evidence->loads) text += fmt::format("    - {{{}}}\n", load_keys(load));
  return text;
}

}  // namespace inferometer::sim
