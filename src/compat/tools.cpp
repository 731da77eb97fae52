#include "compat/tools.hpp"

#include <vector>

#include "compat/endpoints/commands.hpp"

namespace inferometer::compat {

std::span<const Tool> tools() {
  static const std::vector<Tool> rows{endpoints::tool()};
  return rows;
}

report::ToolFiles files_of(const ReportPlan& plan) {
  for (const Tool& tool : tools()) {
    if (plan.tool && plan.tool->name == tool.name) return tool.write_files;
  }
  return nullptr;
}

}  // namespace inferometer::compat
