#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "json/value.hpp"
#include "model/sample.hpp"

// Answers that have a structure. One that is nested deeper than this counts as none.
namespace inferometer::scoring {

constexpr std::size_t max_answer_depth = 64;

// In one spelling for equal values. Absent if it is not JSON, or nests deeper.
std::optional<json::Value> read_json(std::string_view text, std::size_t max_depth);

// As [{"arguments":{...},"name":"..."}], in one spelling for equal calls. They are the `made` ones, or else
// those of `text`: a JSON array of calls, or calls such as f(a=1) with Python's literals.
std::optional<std::string> find_calls(std::span<const FunctionCall> made, std::string_view text);

// The member "category", if `text` is a JSON object that has such a string.
std::optional<std::string> find_category(std::string_view text);

}  // namespace inferometer::scoring
