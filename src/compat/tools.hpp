#pragma once

#include <span>
#include <string>
#include <string_view>

#include "config/node.hpp"
#include "flags/usage.hpp"
#include "report/publisher.hpp"

namespace inferometer::compat {

// A tool that we replace. All that knows of it is in its folder, and in its row.
struct Tool {
  std::string_view name;  // As in `ToolPlan`.
  std::span<const flags::Command> commands;
  report::ToolFiles write_files = nullptr;  // Null if `report` rebuilds none of its files.
  // Throws for one of its own, which was given to a command of ours.
  void (*refuse_config)(const config::Node&) = nullptr;
  // The configs that it adds to `init`, and what writes one and returns the exit code.
  std::span<const std::string_view> init_kinds;
  int (*init)(const std::string& kind) = nullptr;
};

std::span<const Tool> tools();

// Makes "python3 -m NAME" and "python3 PATH/NAME.py" into "NAME", so that a command can be pasted whole.
void drop_interpreter(flags::Arguments& arguments);

// Null for a run that stands in for none.
report::ToolFiles files_of(const ReportPlan& plan);

}  // namespace inferometer::compat
