#pragma once

#include <span>
#include <string>
#include <vector>

#include "compat/serving/block.hpp"
#include "compat/serving/front_end.hpp"

// What `vllm bench serve` shares with InferenceX's script, which is a fork of it.
namespace inferometer::compat::serving {

std::span<const FlagRow> vllm_family_flags();

// The address, the model, the adapters, the warm-up, the profiler and goodput. The API must be set.
void set_vllm_family(const CommandLine& line, Draft& draft);
Load vllm_family_load(const CommandLine& line, std::int64_t requests);

// What the result says of the command line.
struct Echo {
  explicit Echo(const CommandLine& line);

  // Adds "date" to "tokenizer_id", with `between` after the date.
  void put_names(json::Value& result, const RunInfo& info, const json::Value& between) const;
  void put_load(json::Value& result) const;  // The metadata, and then up to "max_concurrency".
  void show_latencies(Block& block) const;

  std::string model, tokenizer;
  json::Value metadata, rate, burstiness, concurrency;
  std::vector<std::string> metrics;
  std::vector<double> percentiles;
};

// Its name starts with `label`, and names the rate unless `load` is given.
ResultFile vllm_family_file(const CommandLine& line, const std::string& label, const std::string& load = {});

}  // namespace inferometer::compat::serving
