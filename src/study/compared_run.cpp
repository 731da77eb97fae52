#include "study/compared_run.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <span>
#include <utility>

#include "base/error.hpp"
#include "input/bytes.hpp"
#include "report/compare/side.hpp"
#include "report/search_report.hpp"

namespace inferometer::study {
namespace {

namespace fs = std::filesystem;
using report::Side;

constexpr std::size_t max_file_bytes = std::size_t{1} << 30U;

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

template <class Result>
Result parse_file(const fs::path& path, Result (*parse)(std::string_view)) {
  try {
    std::optional<std::string> text = input::read_text(path, max_file_bytes);
    if (!text) throw Error{"is larger than 1 GiB", "name the summary file instead"};
    return parse(*text);
  } catch (const Error& error) {
    Diagnostic diagnostic = error.diagnostics().front();
    diagnostic.file = path.string();
    throw Error{diagnostic};
  }
}

// What stands before `file` in the names of a folder's files.
std::vector<std::string> prefixes_of(const fs::path& folder, std::string_view file) {
  std::vector<std::string> prefixes;
  std::error_code code;
  for (fs::directory_iterator entry{folder, code}; entry != fs::directory_iterator{}; entry.increment(code)) {
    const std::string name = entry->path().filename();
    if (name.ends_with(file)) prefixes.push_back(name.substr(0, name.size() - file.size()));
  }
  return prefixes;
}

[[noreturn]] void refuse_folder(const fs::path& folder, std::size_t runs) {
  throw Error{Diagnostic{
      .file = folder.string(),
      .problem = runs == 0 ? "holds no run.json and no lifecycle file" : fmt::format("holds {} runs", runs),
      .hint = "name one run's folder, or its run.json or result file"}};
}

// The per-request file has no stage numbers, but stages do not overlap, so their counts split it.
void deal_attempts(Side& side, std::span<const metrics::Attempt> rest) {
  const auto count_of = [](const metrics::Results& stage) {
    return stage.successes + stage.failures.value_or(0);
  };
  std::uint64_t total = 0;
  for (const metrics::Results& stage : side.stages) total += count_of(stage);
  if (total != rest.size()) return;
  for (metrics::Results& stage : side.stages) {
    const auto own = rest.first(count_of(stage));
    stage.attempts = metrics::source_of({own.begin(), own.end()});
    rest = rest.subspan(own.size());
  }
}

Side read_lifecycle_folder(const fs::path& folder) {
  std::vector<std::string> prefixes = prefixes_of(folder, report::summary_file);
  if (prefixes.empty() && is_file(folder / report::stage_file(0))) prefixes.emplace_back();
  if (prefixes.size() != 1) refuse_folder(folder, prefixes.size());
  const report::RunFolder run{folder, prefixes.front()};
  if (is_file(run.path(report::search_file))) report::refuse_search(run);

  const bool has_summary = is_file(run.path(report::summary_file));
  Side side = parse_file(run.path(has_summary ? std::string{report::summary_file} : report::stage_file(0)),
                         report::parse_result_file);
  std::string load;
  for (std::uint32_t number = 0; is_file(run.path(report::stage_file(number))); ++number) {
    Side stage = parse_file(run.path(report::stage_file(number)), report::parse_result_file);
    side.stages.push_back(std::move(stage.whole));
    if (stage.facts.contains("load")) load += (load.empty() ? "" : ", ") + stage.facts["load"];
  }
  if (!load.empty()) side.facts["load"] = load;
  if (!has_summary && side.stages.size() > 1)
    side.doubts.emplace_back("has no summary, so its whole is its stage 0");
  if (const fs::path requests = run.path(report::per_request_file); is_file(requests)) {
    std::vector<metrics::Attempt> attempts = parse_file(requests, report::parse_per_request_file);
    deal_attempts(side, attempts);
    side.whole.attempts = metrics::source_of(std::move(attempts));
  }
  return side;
}

Side read_side(const fs::path& path) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) {
    const std::vector<std::string> prefixes = prefixes_of(path, report::log_file);
    if (prefixes.size() > 1) refuse_folder(path, prefixes.size());
    return prefixes.empty() ? read_lifecycle_folder(path) : report::side_of_run({path, prefixes.front()});
  }
  if (path.string().ends_with(report::run_file) && is_file(path)) {
    const report::RunFolder run = report::find_runs(path).front();
    if (is_file(run.path(report::log_file))) return report::side_of_run(run);
  }
  if (const std::string name = path.filename(); name.ends_with(report::summary_file)) {
    const report::RunFolder run{path.parent_path(),
                                name.substr(0, name.size() - report::summary_file.size())};
    if (is_file(run.path(report::search_file))) report::refuse_search(run);
  }
  return parse_file(path, report::parse_result_file);
}

}  // namespace

Side read_compared_run(const std::string& path) {
  Side side = read_side(path);
  side.name = path;
  return side;
}

}  // namespace inferometer::study
