#include "run/uploads.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"

namespace inferometer::run {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view earlier = "earlier-";

bool is_known(const std::string& name) { return name == report::config_file || report::is_run_file(name); }

bool is_known_in(const report::RunFolder& run, const std::string& name) {
  return name == report::validation_file ? report::holds_findings(run.path(name)) : is_known(name);
}

// What follows the run's prefix in the path of each file, without those of earlier runs.
std::vector<std::string> names_in(const report::RunFolder& run, bool with_subfolders) {
  std::vector<std::string> names;
  std::error_code code;
  for (fs::recursive_directory_iterator entry{run.folder(), code}; entry != end(entry);
       entry.increment(code)) {
    const std::string path = entry->path().lexically_relative(run.folder());
    const bool is_ours = path.starts_with(run.prefix()) && !path.starts_with(earlier);
    const bool looks_inside =
        is_ours && (with_subfolders || report::is_run_subfolder(path.substr(run.prefix().size())));
    if (!looks_inside) entry.disable_recursion_pending();
    std::error_code ignored;
    if (is_ours && !(looks_inside && entry->is_directory(ignored))) {
      names.push_back(path.substr(run.prefix().size()));
    }
  }
  if (code && code != std::errc::no_such_file_or_directory) {
    throw Error{Diagnostic{run.folder().string(), 0, "cannot read the folder: " + code.message()}};
  }
  std::ranges::sort(names);
  return names;
}

// For what a bucket that may only be written refuses.
bool succeeds(const auto& action) {
  try {
    action();
    return true;
  } catch (const Error& error) {
    log::debug(error.diagnostics().front().problem);
    return false;
  }
}

std::vector<std::string> visible_keys(remote::Bucket& bucket, const std::string& prefix) {
  std::vector<std::string> keys;
  succeeds([&] { keys = bucket.list(prefix); });
  return keys;
}

// The bucket may hold the only copy of an earlier run, so it is kept as it would be in a local folder.
// Returns the keys that are still in their old place too.
std::vector<std::string> move_earlier_run(remote::Bucket& bucket, const BucketPlan& plan) {
  const std::string prefix = plan.folder + plan.file_prefix;
  const std::string findings = prefix + std::string{report::validation_file};
  std::vector<std::string> keys = visible_keys(bucket, prefix);
  std::erase_if(keys, [&](const std::string& key) {
    return !key.starts_with(prefix) || (!is_known(key.substr(prefix.size())) && key != findings);
  });
  if (keys.empty()) return keys;
  const std::vector<std::string> kept = visible_keys(bucket, plan.folder + std::string{earlier});
  std::string folder;
  const auto is_in_folder = [&](const std::string& key) { return key.starts_with(folder); };
  for (int number = 1; folder.empty() || std::ranges::any_of(kept, is_in_folder); ++number) {
    folder = fmt::format("{}{}{}/", plan.folder, earlier, number);
  }
  try {
    for (const std::string& key : keys) {
      if (const auto bytes = bucket.get(key)) bucket.put(folder + key.substr(plan.folder.size()), *bytes);
    }
  } catch (const Error& error) {
    throw Error{"an earlier run is in the way: " + error.diagnostics().front().problem,
                "choose another path, or put {timestamp} in it"};
  }
  log::warning({.problem = fmt::format("moved {} of an earlier run to {}", count_of(keys.size(), "file"),
                                       bucket.address(folder))});
  std::erase_if(keys, [&](const std::string& key) { return succeeds([&] { bucket.remove(key); }); });
  return keys;
}

}  // namespace

Uploads::Uploads(const Plan& plan, std::string_view config_yaml) {
  if (plan.buckets.empty()) return;
  const report::RunFolder local{plan.storage.folder.value(), plan.storage.file_prefix};
  owns_folder_ = std::ranges::all_of(names_in(local, /*with_subfolders=*/false),
                                     [&](const std::string& name) { return is_known_in(local, name); });
  for (const BucketPlan& bucket : plan.buckets) {
    Target& target = targets_.emplace_back();
    target.bucket = remote::open_bucket(bucket);
    target.prefix = bucket.folder + bucket.file_prefix;
    target.stale = move_earlier_run(*target.bucket, bucket);
    const std::string key = target.prefix + std::string{report::config_file};
    target.bucket->put(key, config_yaml);
    std::erase(target.stale, key);
  }
}

void Uploads::upload(Target& target, const report::RunFolder& run) const {
  std::uint64_t count = 1;
  for (const std::string& name : names_in(run, owns_folder_)) {
    // The config is there already, and the right to create an object is not always the right to replace it.
    if (name == report::config_file || name == report::spare_config_file) continue;
    std::error_code ignored;
    if (!(owns_folder_ || is_known_in(run, name)) || !fs::is_regular_file(run.path(name), ignored)) continue;
    target.bucket->put_file(target.prefix + name, run.path(name));
    std::erase(target.stale, target.prefix + name);
    ++count;
  }
  log::info(fmt::format("Uploaded {} to {}", count_of(count, "file"), target.bucket->address(target.prefix)));
  for (const std::string& key : target.stale) {
    log::warning(
        {.problem = target.bucket->address(key) + " is from the earlier run, and could not be removed"});
  }
}

bool Uploads::finish(const report::RunFolder& run) {
  bool complete = true;
  for (Target& target : targets_) {
    try {
      upload(target, run);
    } catch (const Error& error) {
      Diagnostic diagnostic = error.diagnostics().front();
      diagnostic.hint = "the upload is incomplete; every file is still in " + run.folder().string();
      log::error(diagnostic);
      complete = false;
    }
  }
  return complete;
}

}  // namespace inferometer::run
