#include "shards/part.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "base/error.hpp"
#include "base/log.hpp"
#include "model/sharding.hpp"
#include "shards/mirror.hpp"

namespace inferometer::shards {
namespace {

namespace fs = std::filesystem;

constexpr const char* what_to_name =
    "name the shard-K folders of a run with --shard, or the folder above them";

bool is_there(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

// With those in a copy of a bucket, where each run has a subfolder.
std::vector<report::RunFolder> runs_in(const fs::path& folder) {
  std::vector<report::RunFolder> runs;
  for (const std::string& name : report::names_in(folder)) {
    if (name.ends_with(report::run_file)) {
      runs.emplace_back(folder, name.substr(0, name.size() - report::run_file.size()));
    } else if (is_there(folder / name / piece_file(0)) && is_there(folder / name / report::run_file)) {
      runs.emplace_back(folder / name, "");
    }
  }
  return runs;
}

void keep_latest_run(std::vector<Part>& parts) {
  const auto anchor_of = [](const Part& part) { return part.run.info.anchor; };
  const std::uint64_t latest = std::ranges::max_element(parts, {}, anchor_of)->run_id();
  std::erase_if(parts, [&](const Part& part) {
    if (part.run_id() == latest) return false;
    log::warning(
        {.file = part.folder.path(report::run_file), .problem = "left out, as it is of an earlier run"});
    return true;
  });
}

std::vector<Part> parts_at(const fs::path& path) {
  std::vector<Part> parts;
  for (const std::string& name : report::names_in(path)) {
    std::error_code ignored;
    if (!name.starts_with("shard-") || !fs::is_directory(path / name, ignored)) continue;
    for (const report::RunFolder& run : runs_in(path / name)) {
      try {
        parts.push_back(open_part(run));
      } catch (const Error& error) {
        log::warning(error.diagnostics().front());
      }
    }
  }
  if (parts.empty()) std::ranges::transform(runs_in(path), std::back_inserter(parts), open_part);
  if (parts.empty()) {
    // A shard that died while joining leaves such a folder, and `shard-*` names it with the rest.
    log::warning({.file = path.string(), .problem = "holds no records of a shard"});
  } else {
    keep_latest_run(parts);
  }
  return parts;
}

}  // namespace

std::uint64_t Part::run_id() const { return run.info.sharding->run; }

Part open_part(const report::RunFolder& folder) {
  Part part{folder, records::read_run_file(folder.path(report::run_file)), {}};
  const RunInfo& info = part.run.info;
  if (!info.load.shard || !info.sharding || info.sharding->shards.size() != info.load.shard->count)
    throw Error{Diagnostic{folder.folder(), 0, "is a whole run, and not a shard of one", what_to_name}};
  if (is_there(folder.path(report::log_file))) {
    part.log = {folder.path(report::log_file)};
  } else {
    while (is_there(folder.path(piece_file(part.log.size()))))
      part.log.push_back(folder.path(piece_file(part.log.size())));
  }
  return part;
}

std::vector<Part> find_parts(std::span<const std::string> paths) {
  std::vector<Part> parts;
  for (const std::string& path : paths) std::ranges::move(parts_at(path), std::back_inserter(parts));
  if (parts.empty()) throw Error{"there is nothing to merge", what_to_name};
  std::ranges::stable_sort(parts, {}, &Part::rank);
  for (std::size_t i = 1; i < parts.size(); ++i) {
    const Part& before = parts[i - 1];
    const std::string both =
        fmt::format("{} and {}", before.folder.folder().string(), parts[i].folder.folder().string());
    const bool is_same_run = before.run_id() == parts[i].run_id() &&
                             before.run.info.load.shard->count == parts[i].run.info.load.shard->count &&
                             before.run.info.load.stages.size() == parts[i].run.info.load.stages.size();
    if (!is_same_run) throw Error{both + " are shards of different runs", "name only those of one run"};
    if (before.rank() == parts[i].rank())
      throw Error{fmt::format("{} are both shard {}", both, before.rank()), "name each shard once"};
  }
  return parts;
}

}  // namespace inferometer::shards
