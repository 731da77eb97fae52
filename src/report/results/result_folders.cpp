#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <iterator>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "input/bytes.hpp"
#include "report/compare/result_files.hpp"
#include "report/groupings.hpp"

namespace inferometer::report {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_result_bytes = std::size_t{1} << 30U;
constexpr int deepest_folder = 6;

// By its start, so that a dataset beside the results is not read whole.
bool looks_like_results(const fs::path& path) {
  static constexpr auto keys = std::to_array<std::string_view>(
      {R"("request_throughput")", R"("output_throughput")", R"("server_info")", R"("load_summary")",
       R"("guidellm_version")", R"("benchmarks")", R"("num_prompts")"});
  try {
    const std::string head = input::open_text(input::open_bytes(path), path).head;
    return std::ranges::any_of(keys, [&](std::string_view key) { return head.find(key) != npos; });
  } catch (const Error&) {
    return false;
  }
}

bool is_own_folder(const fs::path& folder, const std::vector<std::string>& names) {
  return std::ranges::any_of(names, [&](const std::string& name) {
    return name.ends_with(log_file) || name == "study.json" ||
           (name == run_file && !looks_like_results(folder / name));
  });
}

// Whether it only repeats, or warmed up for, the results beside it.
bool is_by_product(const std::string& name, const std::vector<std::string>& names) {
  const auto is_run_of_sweep = [](const std::string& other) { return other.starts_with("run="); };
  if (name == "summary.json" || name == "warmup.json") return std::ranges::any_of(names, is_run_of_sweep);
  if (name.ends_with(summary_file))
    return std::ranges::binary_search(names,
                                      name.substr(0, name.size() - summary_file.size()) + stage_file(0));
  return name.ends_with(".pytorch.json") || name.ends_with("failure.json") ||
         (name.ends_with("_lifecycle_metrics.json") &&
          std::ranges::any_of(groupings, [&](const Grouping& part) {
            return name.starts_with(fmt::format("{}_", part.key));
          }));
}

void find_result_files(const fs::path& folder, int depth, std::vector<fs::path>& found) {
  const std::vector<std::string> names = names_in(folder);
  if (is_own_folder(folder, names)) return;
  for (const std::string& name : names) {
    const fs::path path = folder / name;
    std::error_code ignored;
    if (name.starts_with('.')) continue;
    if (fs::is_directory(fs::symlink_status(path, ignored))) {
      if (depth < deepest_folder) find_result_files(path, depth + 1, found);
    } else if (name.find(".json") != npos && fs::is_regular_file(path, ignored) &&
               !is_by_product(name, names) && looks_like_results(path)) {
      found.push_back(path);
    }
  }
}

std::vector<fs::path> result_files_in(const fs::path& folder) {
  std::vector<fs::path> found;
  find_result_files(folder, 0, found);
  // Concurrency 4 comes before 16.
  std::ranges::sort(
      found, [](const fs::path& a, const fs::path& b) { return strverscmp(a.c_str(), b.c_str()) < 0; });
  return found;
}

std::vector<FileResult> read_result_file(const fs::path& path, const std::string& name,
                                         std::vector<FileResult> (*parse)(std::string_view)) {
  try {
    const std::optional<std::string> text = input::read_text(path, max_result_bytes);
    if (!text) throw Error{"is larger than 1 GiB", "save the results without their single requests"};
    std::vector<FileResult> results = parse(*text);
    for (std::size_t i = 0; i < results.size(); ++i)
      results[i].side.name = results.size() == 1 ? name : fmt::format("{}#{}", name, i + 1);
    return results;
  } catch (const Error& error) {
    Diagnostic diagnostic = error.diagnostics().front();
    diagnostic.file = path.string();
    throw Error{diagnostic};
  }
}

}  // namespace

std::vector<FileResult> read_results(const fs::path& path) {
  if (std::error_code ignored; !fs::is_directory(path, ignored))
    return read_result_file(path, path.string(), parse_results);
  std::vector<FileResult> results;
  for (const fs::path& file : result_files_in(path)) {
    std::vector<FileResult> own = read_result_file(file, file.lexically_relative(path), parse_any_results);
    std::ranges::move(own, std::back_inserter(results));
  }
  if (!results.empty()) return results;
  throw Error{Diagnostic{.file = path.string(),
                         .problem = fmt::format("holds no {} and no result of another benchmark", run_file),
                         .hint = "name the folder that a run or a sweep wrote"}};
}

bool is_foreign(const fs::path& path) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) return !result_files_in(path).empty();
  const std::string name = path.filename();
  if (!name.ends_with(run_file)) return fs::exists(path, ignored);
  const RunFolder run{path.parent_path(), name.substr(0, name.size() - run_file.size())};
  return !fs::exists(run.path(log_file), ignored) && looks_like_results(path);
}

}  // namespace inferometer::report
