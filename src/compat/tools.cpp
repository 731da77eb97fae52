#include "compat/tools.hpp"

#include <filesystem>
#include <vector>

#include "compat/endpoints/commands.hpp"
#include "compat/inferencex/inferencex.hpp"
#include "compat/sglang/sglang.hpp"
#include "compat/vllm/vllm.hpp"

namespace inferometer::compat {

std::span<const Tool> tools() {
  static const std::vector<Tool> rows{vllm::tool(), sglang::tool(), inferencex::tool(), endpoints::tool()};
  return rows;
}

void drop_interpreter(flags::Arguments& arguments) {
  if (arguments.size() > 1 && std::filesystem::path{arguments[0]}.filename().string().starts_with("python")) {
    arguments.erase(arguments.begin());
    while (arguments.size() > 1 && (arguments[0] == "-m" || arguments[0] == "-u"))
      arguments.erase(arguments.begin());
  }
  if (arguments.empty()) return;
  std::string& name = arguments[0];
  if (name.ends_with(".py") || name.ends_with("/vllm")) name = std::filesystem::path{name}.stem();
  if (name.ends_with(".benchmark_serving")) name = "benchmark_serving";  // Engines ship copies as modules.
}

report::ToolFiles files_of(const ReportPlan& plan) {
  for (const Tool& tool : tools()) {
    if (plan.tool && plan.tool->name == tool.name) return tool.write_files;
  }
  return nullptr;
}

}  // namespace inferometer::compat
