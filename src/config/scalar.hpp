#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "config/node.hpp"

// What YAML 1.1 makes of a scalar, and the conversions that inference-perf allows on top of that.
namespace inferometer::config {

// The kind of a scalar written without quotes. As in JSON, 1e3 is a number.
Node::Kind kind_of_plain(std::string_view text);

// Each also reads quoted text, and is absent for a value of another kind.
std::optional<bool> to_boolean(const Node& node);
std::optional<std::int64_t> to_integer(const Node& node);  // Takes 30.0, but not 30.5.
std::optional<double> to_number(const Node& node);         // Finite.
std::optional<double> to_time(const Node& node);           // Seconds, from 1.5 or "1500ms".

// The shortest spelling that both JSON and YAML 1.1 read as this real number.
std::string spell_number(double value);

}  // namespace inferometer::config
