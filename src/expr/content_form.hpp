#pragma once

#include <cstdint>

#include "expr/jinja/syntax.hpp"

namespace inferometer::expr {

// How a template is given a message's content: as one string, or as a list of typed parts.
enum class ContentForm : std::uint8_t { text, parts };

// `parts` if vLLM would find a loop over some message's content. Its search goes by names alone and misses
// some loops, and so must this one.
ContentForm content_form_of(const jinja::Template& program);

}  // namespace inferometer::expr
