#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <set>
#include <string>

#include "model/run_info.hpp"
#include "report/run_folder.hpp"
#include "report/sections.hpp"

namespace inferometer::report {

// For a terminal: whether the environment lets it have colour.
bool colour_allowed();

class Publisher;

// A run whose files have been saved.
struct SavedRun {
  const RunInfo& info;
  const RunSections& sections;
  std::optional<std::filesystem::path> log;  // Absent if nothing is saved, or a write to it failed.
  Publisher& publisher;
};

using Presenter = std::function<void(const SavedRun&)>;
// Writes a replaced tool's files, and returns its lines for the console. Throws Error.
using ToolFiles = std::string (*)(const SavedRun& results, const RunFolder& folder);

// How the results are printed: on one screen, with every table, or for a program.
enum class Form : std::uint8_t { screen, full, json };

Presenter printer(bool terminal, Form form = Form::screen);

// Writes and prints reports, for a live run and a rebuilt one alike. A failed write is logged and noted,
// and the rest goes on.
class Publisher {
 public:
  // `info` must outlive this. Without a folder it only prints.
  Publisher(const RunInfo& info, std::optional<RunFolder> folder) : info_{info}, folder_{std::move(folder)} {}

  // Whether `write` ran without an Error.
  bool attempt(const std::function<void()>& write);

  // If the plan asks for it. A stage's file is final, so `save_all` passes over one that was saved.
  void save(const Section& section);
  void save(const SessionSection& section);

  // The per-request and per-session files need the `log`.
  void save_all(const RunSections& sections, const std::optional<std::filesystem::path>& log);

  // Both follow `save_all`. The first returns the tool's lines for the console; the second does it too.
  std::string save_tool_files(const SavedRun& results, ToolFiles write);
  void print_results(const SavedRun& results, bool terminal, Form form, ToolFiles write = nullptr);

  std::string results_json(const RunSections& sections) const;  // As --json prints them.

  // Any thread may ask.
  const std::optional<RunFolder>& folder() const { return folder_; }
  bool lost_output() const { return lost_output_; }

 private:
  bool wanted(const Section& section) const;
  bool wanted(const SessionSection& section) const;
  bool serves_pipelines(const RunSections& sections) const;
  void save_pipeline_files(const RunSections& sections);
  void print_marked_blocks(const RunSections& sections) const;
  std::string describe_files() const;

  const RunInfo& info_;
  std::optional<RunFolder> folder_;
  std::set<std::string> logged_;
  std::set<std::uint32_t> saved_stages_;
  std::string stage_part_rows_;  // Of the CSV file, as those sections are not kept.
  std::atomic<bool> lost_output_ = false;
};

}  // namespace inferometer::report
