#pragma once

#include <string>
#include <vector>

#include "json/value.hpp"
#include "report/exports/serving_figures.hpp"

// The file of `vllm bench serve --save-result`.
namespace inferometer::report {

struct VllmChoices {
  std::vector<std::string> metrics{"ttft", "tpot", "itl", "e2el"};
  std::vector<double> percentiles;
  bool is_detailed = false;
  std::int64_t inputs_a_request = 1;  // On an API that generates nothing.
};

// Its members from "date" to "num_prompts", and then those about the load, as a run's own plan gives them.
json::Value vllm_setup(const RunInfo& info, const Section& section);
void put_vllm_load(json::Value& result, const RunInfo& info, const Section& section);

// The rest.
void put_vllm_figures(json::Value& result, const RunInfo& info, const Section& section,
                      const ServingFigures& figures, const VllmChoices& choices);

}  // namespace inferometer::report
