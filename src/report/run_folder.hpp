#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.hpp"

namespace inferometer::report {

constexpr std::string_view run_file = "run.json";
constexpr std::string_view log_file = "records.jsonl.zst";
constexpr std::string_view config_file = "config.yaml";
constexpr std::string_view spare_config_file = "config.used.yaml";  // Where config.yaml is the user's own.
constexpr std::string_view page_file = "report.html";
constexpr std::string_view summary_file = "summary_lifecycle_metrics.json";
constexpr std::string_view per_request_file = "per_request_lifecycle_metrics.json";
constexpr std::string_view sample_map_file = "sample_idx_map.json";
constexpr std::string_view validation_file = "validation.json";
std::string stage_file(std::uint32_t stage);

// Whether a run of ours or of inference-perf writes a file of this name, config.yaml apart.
bool is_run_file(const std::string& name);
bool is_run_subfolder(std::string_view name);  // Whether it writes some in a folder of this name.
bool holds_findings(const std::filesystem::path& validation);  // A dataset may have that name too.

// Where one run's files are: a folder, and a prefix to each name.
class RunFolder {
 public:
  // Any folders named in `prefix` become part of the folder.
  RunFolder(const std::string& folder, const std::string& prefix);

  const std::filesystem::path& folder() const { return folder_; }
  const std::string& prefix() const { return prefix_; }
  std::filesystem::path path(std::string_view file) const { return folder_ / (prefix_ + std::string{file}); }
  std::filesystem::path path_in_subfolder(std::string_view file) const;  // Creates the subfolder.

  void create() const;

  // Creates the folder, and moves an earlier run's files to a new subfolder with a warning. Refuses if that
  // run is still going.
  void clear() const;

  // The same for one file.
  void clear(std::string_view file) const;

  // Clears it for a new run. Other runs are refused while the result is open.
  [[nodiscard]] Descriptor claim() const;

  // The same, but leaves another run where it is and becomes the first free one of "FOLDER-2", "FOLDER-3"...
  [[nodiscard]] Descriptor claim_unused();

  // Never over a config.yaml that clearing has left, which is the user's.
  void save_config(std::string_view yaml) const;

 private:
  std::vector<std::string> earlier_files() const;
  void move_earlier_run() const;
  void move_aside(const std::vector<std::string>& names) const;
  Descriptor lock_log() const;

  std::filesystem::path folder_;
  std::string prefix_;
};

// Sorted.
std::vector<std::string> names_in(const std::filesystem::path& folder);

// The runs in a folder, by prefix, or the one whose run.json is named. Never empty.
std::vector<RunFolder> find_runs(const std::filesystem::path& path);

}  // namespace inferometer::report
