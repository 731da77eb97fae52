#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sim/server/api.hpp"

namespace inferometer::sim {

class Fields;

// What a reply, or a tool's arguments, must fit.
struct Rule {
  enum class Kind : std::uint8_t { schema, regex, choice, grammar };
  Kind kind = Kind::schema;
  std::vector<std::string> texts;  // The schema, the regex, the grammar, or each choice.

  bool operator==(const Rule&) const = default;
};

struct Tool {
  std::string name;
  Rule arguments;
};

struct ReplyFormat {
  std::optional<Rule> rule;
  std::string field;        // Where the rule came from.
  std::vector<Tool> tools;  // Those that the reply may call.
  bool must_call = false;

  bool is_free() const { return !rule && tools.empty(); }
};

// Takes each server's spelling on any route. Throws Refusal.
ReplyFormat read_format(Api api, const Fields& fields);

}  // namespace inferometer::sim
