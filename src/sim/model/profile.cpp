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

namespace inferometer::embedded {
std::string_view llama_3_1_8b_h100();
std::string_view llama_3_1_8b_a100();
std::string_view llama_3_1_70b_4xh100();
std::string_view llama_3_2_3b_l40s();
std::string_view llama_3_2_1b_h100();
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

Setting count(std::string_view key, std::int64_t max) {
  return config::integer(key, "").at_least(1).at_most(static_cast<double>(max));
}
Setting amount(std::string_view key) { return config::number(key, "").at_least(1e-3).at_most(1e15); }
Setting share(std::string_view key) { return config::number(key, "").at_least(1e-3).at_most(1); }
// Plain numbers, since the smaller terms are well below a nanosecond.
Setting time(std::string_view key) {
  return config::number(key, "").at_least(0).at_most(3600).defaults_to("0");
}

// docs/reference/simulator.md describes the keys.
Setting make_schema() {
  using config::block;
  std::vector<Setting> step;
  step.reserve(step_terms.size());
  for (const StepTerm& term : step_terms) step.push_back(time(term.key));
  return block(
      "", "",
      {config::integer("version", "").required(), config::text("source", ""),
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
             {time("request_overhead"), count("max_model_len", max_context).at_least(2).defaults_to("131072"),
              count("max_num_seqs", max_slots).defaults_to("1024"),
              count("max_num_batched_tokens", max_context).defaults_to("2048"),
              count("kv_blocks", max_kv_blocks), count("block_size", 1024).at_least(8).defaults_to("16"),
              config::boolean("prefix_cache", "").defaults_to("false")})
           .always(),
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
  if (version.text == std::to_string(profile_version)) return;
  throw Error{version.origin.diagnostic(fmt::format("this release reads profiles of version {}, not \"{}\"",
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

Batching read_batching(const Node& root, Findings& findings) {
  Batching batching{.request_overhead = root["engine.request_overhead"].seconds(),
                    .token_budget = root["engine.max_num_batched_tokens"].integer(),
                    .draft_tokens = root["speculation.draft_tokens"].optional_integer().value_or(0),
                    .acceptance = root["speculation.acceptance"].optional_number().value_or(0)};
  const Node& model = root["model"];
  const Node& gpu = root["gpu"];
  bool takes_time = false;
  for (const StepTerm& term : step_terms) {
    batching.cost.*term.seconds = root["step"][term.key].number();
    takes_time = takes_time || batching.cost.*term.seconds > 0;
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

void announce(const Profile& profile) {
  const CacheSettings& cache = profile.scheduler.cache;
  log::info(fmt::format("Profile: {}; its KV cache holds {}",
                        profile.source.empty() ? "no source given" : excerpt(profile.source, 300),
                        count_of(static_cast<std::uint64_t>(cache.blocks * cache.block_size), "token")));
}

std::string to_yaml(const Profile& profile) {
  const SchedulerSettings& settings = profile.scheduler;
  const Batching& batching = *settings.batching;
  // YAML 1.1 reads an exponent as a number only after a decimal point.
  std::string text =
      fmt::format("version: {}\nsource: {}\nstep:\n", profile_version, json_string(profile.source));
  for (const StepTerm& term : step_terms)
    text += fmt::format("  {}: {:.4e}\n", term.key, batching.cost.*term.seconds);
  return text + fmt::format(
                    "engine:\n  request_overhead: {:.4e}\n  max_model_len: {}\n  max_num_seqs: {}\n"
                    "  max_num_batched_tokens: {}\n  kv_blocks: {}\n  block_size: {}\n  prefix_cache: {}\n",
                    to_seconds(batching.request_overhead), profile.max_model_len, settings.slots,
                    batching.token_budget, settings.cache.blocks, settings.cache.block_size,
                    settings.cache.keeps_prefixes);
}

}  // namespace inferometer::sim
