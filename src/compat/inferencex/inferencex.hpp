#pragma once

#include "compat/tools.hpp"

// InferenceX's benchmark_serving.py.
namespace inferometer::compat::inferencex {

Tool tool();

}  // namespace inferometer::compat::inferencex
