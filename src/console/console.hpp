#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/error.hpp"
#include "console/progress_line.hpp"
#include "console/stop_signal.hpp"
#include "run/run.hpp"

namespace inferometer::console {

// A signal gives 128 plus its number, and a run its run::Outcome.
constexpr int exit_ok = 0;
constexpr int exit_error = 1;
constexpr int exit_usage = 2;
constexpr int exit_gate_failed = 3;

bool is_terminal();  // Standard output.
bool has_colour();

// Shows a run as it goes, and its results. Once it has started, signals and a lack of memory stop it in good
// order.
class Console final : public run::Observer {
 public:
  explicit Console(report::Form form, report::ToolFiles tool_files = nullptr)
      : form_{form}, tool_files_{tool_files} {}

  void on_start() override;
  void on_record(const Record& record) override { display_.add(record); }
  void on_progress(const engine::Progress& progress, const run::StageGoal& goal) override {
    display_.update(progress, goal);
  }
  void on_stage_end(const StageResult& /*result*/) override { display_.end_stage(); }
  void on_load_end() override;
  void on_results(const report::SavedRun& results) override;
  bool is_short_of_memory() override;

 private:
  report::Form form_;
  report::ToolFiles tool_files_;
  ProgressDisplay display_;
};

int exit_code(run::Outcome outcome);

// Runs the plan on this console, and returns the exit code.
int benchmark(const Plan& plan, report::Form form, report::ToolFiles tool_files = nullptr);

// For `init`. Throws Error rather than replace a file that differs.
void write_new_config(const std::string& file, std::string_view yaml);

// Logs it, and returns `exit_code`.
int fail(const Error& error, int exit_code);

}  // namespace inferometer::console
