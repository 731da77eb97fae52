#pragma once

#include <atomic>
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

// Writes and prints reports, for a live run and a rebuilt one alike. A failed write is logged and noted,
// and the rest goes on.
class Publisher {
 public:
  // `info` must outlive this. Without a folder it only prints.
  Publisher(const RunInfo& info, std::optional<RunFolder> folder) : info_{info}, folder_{std::move(folder)} {}

  // Whether `write` ran without an Error.
  bool attempt(const std::function<void()>& write);

  // If the plan asks for it.
  void save(const Section& section);
  void save(const SessionSection& section);

  // The per-request and per-session files need the `log`.
  void save_all(const RunSections& sections, const std::optional<std::filesystem::path>& log);

  // Saves every file and prints the console.
  void publish(const RunSections& sections, const std::optional<std::filesystem::path>& log, bool terminal);

  // Any thread may ask.
  bool lost_output() const { return lost_output_; }

 private:
  bool wanted(const Section& section) const;
  bool wanted(const SessionSection& section) const;
  std::string marked_blocks(const RunSections& sections) const;
  std::string describe_files() const;

  const RunInfo& info_;
  std::optional<RunFolder> folder_;
  std::string endpoints_rates_;
  std::set<std::string> logged_;
  std::atomic<bool> lost_output_ = false;
};

}  // namespace inferometer::report
