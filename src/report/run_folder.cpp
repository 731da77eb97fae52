#include "report/run_folder.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <fnmatch.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "records/run_file.hpp"
#include "report/studies/index.hpp"

namespace inferometer::report {
namespace {

namespace fs = std::filesystem;

// What a run of ours or of inference-perf leaves, besides a config.yaml.
constexpr std::array run_file_patterns{"run.json",
                                       "records.jsonl.zst",
                                       "config.used.yaml",
                                       "server_metrics.json",
                                       "search.json",
                                       "size.json",
                                       "report_source.json",
                                       "summary_*_metrics.json",
                                       "stage_*_metrics.json",
                                       "per_*_lifecycle_metrics.json",
                                       "adapter_*_lifecycle_metrics.json",
                                       "label_*_lifecycle_metrics.json",
                                       "url_*_lifecycle_metrics.json",
                                       "upstream_*_lifecycle_metrics.json",
                                       "report.html",
                                       "accuracy/accuracy_results.json",
                                       "accuracy/replies.jsonl",
                                       "sample_idx_map.json",
                                       "performance/result_summary.json",
                                       "metrics/final_snapshot.json",
                                       "audit/audit_result.json",
                                       "audit/verify_OUTPUT_CACHING_TEST.txt",
                                       "per_request_metrics.csv",
                                       "per_stage_metrics.csv",
                                       "summary_as_*.json",
                                       "stage_*_as_*.json",
                                       "inference-perf.partial.*.yaml"};

// Anyone may have files of these names, so they count as a run's only beside its sample map.
constexpr auto common_names = name_list("report.txt", "events.jsonl", "scores.json");

// Each holds a run of its own, and moves whole.
constexpr auto audit_runs = name_list("audit/reference", "audit/output_caching");

constexpr const char* elsewhere_hint = "choose another folder with --out, or for benchmark with --report-dir";

void check(const std::error_code& code, const fs::path& path, std::string_view action,
           std::string hint = {}) {
  if (!code) return;
  throw Error{Diagnostic{.file = path.string(),
                         .problem = fmt::format("cannot {}: {}", action, code.message()),
                         .hint = std::move(hint)}};
}

// Waits its turn, so that runs which start together do not both find the folder free. A file system without
// locks goes unguarded.
Descriptor create_and_lock(const fs::path& folder) {
  std::error_code code;
  fs::create_directories(folder, code);
  check(code, folder, "create the folder", elsewhere_hint);
  Descriptor lock{::open(folder.c_str(), O_RDONLY | O_CLOEXEC)};
  ::flock(lock.get(), LOCK_EX);
  return lock;
}

bool is_locked(const fs::path& path) {
  const Descriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
  return file && ::flock(file.get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

// Whether config.yaml is as an earlier run saved it, and not a file that the user wrote or has since edited.
bool holds_saved_config(const RunFolder& run) {
  std::error_code ignored;
  if (!fs::exists(run.path(config_file), ignored) || fs::exists(run.path(spare_config_file), ignored))
    return false;
  if (!fs::exists(run.path(run_file), ignored)) return true;  // inference-perf's, or rebuilt reports.
  try {
    const std::string saved = records::read_run_file(run.path(run_file)).info.config_yaml;
    return read_file(run.path(config_file), saved.size()) == saved;
  } catch (const Error&) {
    return false;
  }
}

fs::path create_subfolder(const fs::path& folder) {
  for (int number = 1;; ++number) {
    fs::path subfolder = folder / fmt::format("earlier-{}", number);
    std::error_code code;
    if (fs::create_directory(subfolder, code)) return subfolder;
    if (code != std::errc::file_exists) check(code, subfolder, "create the folder", elsewhere_hint);
  }
}

}  // namespace

std::string stage_file(std::uint32_t stage) { return fmt::format("stage_{}_lifecycle_metrics.json", stage); }

std::vector<std::string> names_in(const fs::path& folder) {
  std::error_code code;
  std::vector<std::string> names;
  for (fs::directory_iterator entry{folder, code}; entry != fs::directory_iterator{}; entry.increment(code)) {
    names.push_back(entry->path().filename());
  }
  check(code, folder, "read the folder");
  std::ranges::sort(names);
  return names;
}

bool is_run_file(const std::string& name) {
  return std::ranges::any_of(run_file_patterns, [&](const char* pattern) {
    return ::fnmatch(pattern, name.c_str(), FNM_PATHNAME) == 0;
  });
}

bool holds_findings(const fs::path& validation) try {
  if (std::error_code ignored; !fs::is_regular_file(validation, ignored)) return false;
  std::string start(64, ' ');
  InputFile{validation}.read(start.data(), start.size());
  std::erase_if(start, [](char letter) { return letter == ' ' || letter == '\n'; });
  return start.starts_with(R"({"global":{"warnings":)");
} catch (const Error&) {
  return false;
}

bool is_run_subfolder(std::string_view name) {
  const std::string start = std::string{name} + '/';
  return std::ranges::any_of(run_file_patterns,
                             [&](std::string_view pattern) { return pattern.starts_with(start); });
}

RunFolder::RunFolder(const std::string& folder, const std::string& prefix) {
  const std::string joined = fmt::format("{}/{}", folder.empty() ? "." : folder, prefix);
  const std::size_t slash = joined.rfind('/');
  folder_ = fs::path{joined.substr(0, slash + 1)}.parent_path();
  prefix_ = joined.substr(slash + 1);
}

fs::path RunFolder::path_in_subfolder(std::string_view file) const {
  std::error_code code;
  fs::create_directory(path(file).parent_path(), code);
  check(code, path(file).parent_path(), "create the folder");
  return path(file);
}

void RunFolder::create() const { create_and_lock(folder_); }

void RunFolder::clear() const {
  const Descriptor turn = create_and_lock(folder_);
  move_earlier_run();
}

void RunFolder::clear(std::string_view file) const {
  const Descriptor turn = create_and_lock(folder_);
  std::vector<std::string> names{path(file).filename()};
  // A study's table and page stay with its index.
  if (file == study_file)
    names.insert(names.end(), {path(study_csv_file).filename(), path(page_file).filename()});
  std::erase_if(names, [&](const std::string& name) {
    std::error_code ignored;
    return !fs::exists(fs::symlink_status(folder_ / name, ignored));
  });
  move_aside(names);
}

Descriptor RunFolder::claim() const {
  const Descriptor turn = create_and_lock(folder_);
  move_earlier_run();
  return lock_log();
}

Descriptor RunFolder::claim_unused() {
  const std::string stem = folder_;
  for (int number = 2;; ++number) {
    const Descriptor turn = create_and_lock(folder_);
    if (earlier_files().empty()) return lock_log();
    folder_ = fmt::format("{}-{}", stem, number);
  }
}

void RunFolder::save_config(std::string_view yaml) const {
  std::error_code ignored;
  const bool taken = fs::exists(fs::symlink_status(path(config_file), ignored));
  replace_file(path(taken ? spare_config_file : config_file), yaml);
}

Descriptor RunFolder::lock_log() const {
  Descriptor lock{::open(path(log_file).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666)};
  if (!lock) check({errno, std::generic_category()}, path(log_file), "create", elsewhere_hint);
  ::flock(lock.get(), LOCK_EX);
  return lock;
}

std::vector<std::string> RunFolder::earlier_files() const {
  std::vector<std::string> names;
  for (const std::string& name : names_in(folder_)) {
    names.push_back(name);
    std::error_code ignored;
    if (!name.starts_with(prefix_) || !is_run_subfolder(name.substr(prefix_.size())) ||
        !fs::is_directory(folder_ / name, ignored))
      continue;
    for (const std::string& inner : names_in(folder_ / name)) names.push_back(fs::path{name} / inner);
  }
  const bool has_sample_map = std::ranges::count(names, prefix_ + std::string{sample_map_file}) > 0;
  std::erase_if(names, [&](const std::string& name) {
    if (!name.starts_with(prefix_)) return true;
    const std::string own = name.substr(prefix_.size());
    std::error_code ignored;
    if (std::ranges::count(audit_runs, name) > 0) return !fs::exists(folder_ / name / log_file, ignored);
    if (own == validation_file) return !holds_findings(folder_ / name);
    return !is_run_file(own) && (!has_sample_map || std::ranges::count(common_names, own) == 0);
  });
  // An audit alone saves no config here.
  const auto is_audits = [](const std::string& name) { return name.starts_with("audit/"); };
  if (!std::ranges::all_of(names, is_audits) && holds_saved_config(*this))
    names.push_back(path(config_file).filename());
  return names;
}

void RunFolder::move_earlier_run() const {
  const auto is_going = [&](std::string_view run) { return is_locked(folder_ / run / log_file); };
  if (is_locked(path(log_file)) || (prefix_.empty() && std::ranges::any_of(audit_runs, is_going))) {
    throw Error{Diagnostic{.file = folder_.string(),
                           .problem = "another run is writing to this folder",
                           .hint = elsewhere_hint}};
  }
  move_aside(earlier_files());
}

void RunFolder::move_aside(const std::vector<std::string>& names) const {
  if (names.empty()) return;

  const fs::path subfolder = create_subfolder(folder_);
  for (const std::string& name : names) {
    std::error_code code;
    fs::create_directories((subfolder / name).parent_path(), code);
    fs::rename(folder_ / name, subfolder / name, code);
    check(code, folder_ / name, "move it aside", elsewhere_hint);
    if (fs::path{name}.has_parent_path())
      ::rmdir((folder_ / name).parent_path().c_str());  // Only if now empty.
  }
  const std::string what =
      names.size() == 1 ? names.front() : count_of(names.size(), "file") + " of an earlier run";
  log::warning({.problem = fmt::format("moved {} to {}", what, subfolder.string())});
}

std::vector<RunFolder> find_runs(const fs::path& path) {
  const auto prefix_of = [](const std::string& name) {
    return name.substr(0, name.size() - run_file.size());
  };
  std::error_code ignored;
  if (path.string().ends_with(run_file) && fs::is_regular_file(path, ignored)) {
    return {RunFolder{path.parent_path(), prefix_of(path.filename())}};
  }
  std::vector<RunFolder> runs;
  for (const std::string& name : names_in(path)) {
    if (!name.ends_with(run_file)) continue;
    const RunFolder run{path, prefix_of(name)};
    if (name == run_file || fs::exists(run.path(log_file), ignored)) runs.push_back(run);
  }
  if (runs.empty()) {
    throw Error{Diagnostic{.file = path.string(),
                           .problem = fmt::format("holds no {} with its {}", run_file, log_file),
                           .hint = "name the folder that an inferometer run wrote"}};
  }
  return runs;
}

}  // namespace inferometer::report
