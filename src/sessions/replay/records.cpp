#include "sessions/replay/records.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <limits>
#include <set>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "datasets/row_json.hpp"
#include "input/file_names.hpp"
#include "input/files.hpp"
#include "input/hub_files.hpp"
#include "input/table.hpp"

namespace inferometer::workload {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_record_bytes = std::size_t{512} << 20U;
constexpr auto skip_hint = "skip_invalid_files: true leaves such input out";

std::vector<std::string> list_directory(const std::string& folder) {
  std::error_code ignored;
  if (!input::is_hub_name(folder) && !fs::is_directory(folder, ignored))
    throw Error{
        Diagnostic{.file = folder, .problem = "this is not a folder", .hint = "files go in trace_files"}};
  std::vector<std::string> files = input::list_data_files(folder);
  std::erase_if(files, [&](const std::string& file) {
    return input::split_path(file).size() != input::split_path(folder).size() + 1 ||
           std::ranges::count(name_list("json", "jsonl", "ndjson", "parquet"), input::data_extension(file)) ==
               0;
  });
  if (!files.empty()) return files;
  throw Error{Diagnostic{.file = folder,
                         .problem = "this folder has no JSON or Parquet files",
                         .hint = "for those of its subfolders, write trace_files: [FOLDER/**/*.json]"}};
}

std::vector<std::string> list_dataset(const RecordedSessionsPlan& plan, const std::string& hub_file) {
  const auto option = [&](const char* key, const std::string& fallback) {
    const auto found = plan.hub_options.find(key);
    return found == plan.hub_options.end() ? fallback : found->second;
  };
  input::HubDataset dataset{plan.hub_dataset, option("name", option("data_dir", "")),
                            option("split", "train"), option("data_files", hub_file)};
  if (plan.hub_options.contains("data_dir") && !dataset.glob.empty())
    dataset.glob = option("data_dir", "") + '/' + dataset.glob;
  if (plan.hub_options.contains("revision")) dataset.name += '@' + option("revision", "");
  return input::list_hub_files(dataset);
}

class Skips {
 public:
  explicit Skips(bool is_allowed) : is_allowed_{is_allowed} {}

  void add(Diagnostic fault) {
    if (!is_allowed_) {
      fault.hint += (fault.hint.empty() ? "" : "; ") + std::string{skip_hint};
      throw Error{std::move(fault)};
    }
    fault.problem = "left out: " + fault.problem;
    if (++count_ <= most_shown) log::warning(fault);
  }

  void finish() const {
    if (count_ > most_shown) log::warning({.problem = fmt::format("left out {} more", count_ - most_shown)});
  }

 private:
  static constexpr std::uint64_t most_shown = 10;

  bool is_allowed_;
  std::uint64_t count_ = 0;
};

}  // namespace

std::vector<std::string> list_session_files(const RecordedSessionsPlan& plan, const std::string& hub_file) {
  if (!plan.directory.empty()) return list_directory(plan.directory);
  if (!plan.hub_dataset.empty()) return list_dataset(plan, hub_file);
  std::set<std::string> files;
  for (const std::string& path : plan.files) {
    for (const std::string& file : input::list_data_files(path))
      files.insert(file.find(':') == std::string::npos ? fs::path{file}.lexically_normal().string() : file);
  }
  return {files.begin(), files.end()};
}

std::string describe_session_files(const RecordedSessionsPlan& plan) {
  if (plan.files.empty()) return plan.directory + plan.hub_dataset;
  return plan.files.size() == 1 ? plan.files.front() : count_of(plan.files.size(), "path");
}

void read_records(const std::vector<std::string>& files, const RecordedSessionsPlan& plan,
                  std::optional<std::uint64_t> most,
                  const std::function<void(const std::string& json, const RecordOrigin& origin)>& take) {
  Skips skips{plan.skip_invalid_files};
  std::uint64_t left = most.value_or(std::numeric_limits<std::uint64_t>::max());
  for (const std::string& file : files) {
    std::unique_ptr<input::ByteSource> bytes = input::open_bytes(file);
    std::optional<input::JsonReader> objects;
    const auto next = [&]() -> const std::string* {
      try {
        const bool is_first = !objects;
        if (is_first) {
          objects.emplace(input::open_text(std::move(bytes), file), max_record_bytes,
                          "sessions are JSON objects, in files of their own, lines or an array");
        }
        const std::string* json = objects->next();
        if (json || !is_first) return json;
        throw Error{Diagnostic{.file = file, .problem = "this file holds no JSON object"}};
      } catch (const Error& error) {
        skips.add(error.diagnostics().front());
        return nullptr;
      }
    };
    for (const std::string* json = nullptr; left > 0 && (json = next()) != nullptr; --left) {
      try {
        take(*json, {file, objects->line()});
      } catch (const BadRow& bad) {
        skips.add({file, objects->line(), fmt::format("cannot read this trace: {}", bad.what())});
      }
    }
    if (left == 0) break;
  }
  skips.finish();
}

}  // namespace inferometer::workload
