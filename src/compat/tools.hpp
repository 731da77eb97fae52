#pragma once

#include <span>
#include <string_view>

#include "config/node.hpp"
#include "flags/usage.hpp"
#include "report/publisher.hpp"

namespace inferometer::compat {

// A tool that we replace. All that knows of it is in its folder, and in its row.
struct Tool {
  std::string_view name;  // As in `ToolPlan`.
  std::span<const flags::Command> commands;
  report::ToolFiles write_files;
  void (*refuse_config)(
      const config::Node&);  // Throws for one of its own, which was given to a command of ours.
};

std::span<const Tool> tools();

// Null for a run that stands in for none.
report::ToolFiles files_of(const ReportPlan& plan);

}  // namespace inferometer::compat
