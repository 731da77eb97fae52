#pragma once

#include <span>

#include "compat/serving/front_end.hpp"
#include "compat/tools.hpp"

// SGLang's bench_serving.
namespace inferometer::compat::sglang {

Tool tool();

std::span<const serving::FlagRow> own_flags();

// Sets the data, and the load that suits it.
void set_dataset(const serving::CommandLine& line, serving::Draft& draft);
void set_result(const serving::CommandLine& line, serving::Job& job);

}  // namespace inferometer::compat::sglang
