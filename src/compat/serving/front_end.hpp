#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "compat/serving/draft.hpp"
#include "model/plan.hpp"
#include "report/exports/serving_figures.hpp"
#include "report/publisher.hpp"

namespace inferometer::compat::serving {

struct Result {
  json::Value json;
  std::string block;
  std::optional<Diagnostic> failure;  // The tool would exit with 1.
};

struct ResultFile {
  enum class Mode : std::uint8_t { replace, append_after_newline, append_line };

  std::filesystem::path folder;
  std::string name;                                         // Empty: `name_for` gives it.
  std::function<std::string(const json::Value&)> name_for;  // From the result.
  Mode mode = Mode::replace;
};

// What a command line asks for.
struct Job {
  Draft draft;
  std::optional<ResultFile> file;
  bool keeps_texts = false;
  std::function<Result(const report::SavedRun&, const Plan&)> result;
};

// A flag that guides still spell as an earlier release did.
struct OldName {
  std::string_view old, now;
};

struct FrontEnd {
  std::string_view name;     // As in `ToolPlan`.
  std::string_view command;  // What follows "inferometer".
  std::string_view description;
  bool has_vllms_parser = false;  // It takes _ for -, and a JSON flag's members as dotted flags.
  std::vector<std::span<const FlagRow>> flags;
  std::vector<OldName> old_names;
  // The runs that a line asks for, in today's terms. Null if it is one run, as it stands.
  std::vector<CommandLine> (*runs_of)(CommandLine) = nullptr;
  Job (*translate)(const CommandLine&) = nullptr;  // Reads no file and no network. Throws Error.
};

// Those that all three tools have, with one meaning.
std::span<const FlagRow> common_flags();

// Returns the exit code, or throws Error.
int run_front_end(const FrontEnd& front_end, const flags::Arguments& arguments);

// The tools write Infinity, which is not JSON.
json::Value number_or_inf(double number);

// Of the whole run. `results` must outlive them.
report::ServingFigures gather(const report::SavedRun& results, report::ServingFigures::Rules rules);

}  // namespace inferometer::compat::serving
