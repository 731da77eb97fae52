#pragma once

#include <cstdint>
#include <span>

#include "compat/serving/front_end.hpp"
#include "compat/tools.hpp"

// `vllm bench serve`.
namespace inferometer::compat::vllm {

Tool tool();

// Runs a line of benchmarks/benchmark_serving.py, which that command grew out of.
int run_script(const flags::Arguments& arguments);

std::span<const serving::FlagRow> own_flags();

// Sets the data, and the load that suits it. Returns how many inputs a request holds.
std::int64_t set_dataset(const serving::CommandLine& line, serving::Draft& draft);
void set_hub_dataset(const serving::CommandLine& line, serving::Draft& draft);
void set_random_media(const serving::CommandLine& line, serving::Draft& draft);

// --output-len, or else the dataset's own flag.
std::string_view output_flag(const serving::CommandLine& line, std::string_view own);
// On completions, unless it is to be skipped.
void set_chat_template(const serving::CommandLine& line, serving::Draft& draft);
// Leaves out rows as vLLM does: those with a tiny prompt or reply, or that are longer than this.
void set_length_filter(std::int64_t most_input, std::int64_t most_in_all, serving::Draft& draft);

void set_result(const serving::CommandLine& line, std::int64_t inputs_a_request, serving::Job& job);

}  // namespace inferometer::compat::vllm
