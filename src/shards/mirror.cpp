#include "shards/mirror.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <utility>

#include "base/error.hpp"
#include "base/log.hpp"
#include "report/server_metrics.hpp"
#include "shards/board.hpp"

namespace inferometer::shards {
namespace {

constexpr std::size_t max_piece_bytes = std::size_t{16} << 20U;
constexpr std::size_t max_file_bytes = std::size_t{1} << 30U;

std::string key_folder(const BucketPlan& plan, std::uint64_t run, std::uint32_t rank) {
  return fmt::format("{}{}/{}/", plan.folder, folder_name(rank), run);
}

}  // namespace

std::string piece_file(std::uint64_t number) { return fmt::format("{}.{:06}", report::log_file, number); }

Mirror::Mirror(const BucketPlan& plan, std::uint64_t run, std::uint32_t rank, report::RunFolder local)
    : bucket_{remote::open_bucket(plan)},
      folder_{key_folder(plan, run, rank)},
      local_{std::move(local)},
      log_{local_.path(report::log_file)},
      thread_{[this](const std::stop_token& stop) { keep_up(stop); }} {}

void Mirror::keep_up(const std::stop_token& stop) {
  const Instant start = now();
  std::mutex mutex;
  std::condition_variable_any never;
  std::unique_lock lock{mutex};
  while (!stop.stop_requested()) {
    try {
      copy();
    } catch (const Error& error) {
      log::debug("The records will be uploaded later: " + error.diagnostics().front().problem);
    }
    // Ever rarer, so that a long run has few pieces to fetch.
    never.wait_for(lock, stop, std::max<Duration>(2s, (now() - start) / 20), [] { return false; });
  }
}

void Mirror::finish() {
  thread_ = {};
  copy();
}

void Mirror::copy() {
  // Read before the log and sent after it, so that run.json counts no record that the bucket lacks.
  std::map<std::string_view, std::string> files;
  for (const std::string_view name : {report::run_file, report::server_metrics_file}) {
    std::error_code ignored;
    if (std::filesystem::exists(local_.path(name), ignored))
      files[name] = read_file(local_.path(name), max_file_bytes);
  }
  std::string block(std::size_t{64} << 10U, '\0');
  for (bool is_at_end = false; !is_at_end;) {
    while (!is_at_end && unsent_.size() < max_piece_bytes) {
      const std::size_t count = log_.read(block.data(), block.size());
      unsent_.append(block, 0, count);
      is_at_end = count == 0;
    }
    if (unsent_.empty()) break;
    bucket_->put(folder_ + piece_file(pieces_), unsent_);
    unsent_.clear();
    ++pieces_;
  }
  for (auto& [name, content] : files) {
    if (sent_files_[name] == content) continue;
    bucket_->put(folder_ + std::string{name}, content);
    sent_files_[name] = std::move(content);
  }
}

void fetch_mirrored(const BucketPlan& plan, std::uint64_t run, std::uint32_t rank,
                    const report::RunFolder& local) {
  const std::unique_ptr<remote::Bucket> bucket = remote::open_bucket(plan);
  const std::string folder = key_folder(plan, run, rank);
  const std::vector<std::string> keys = bucket->list(folder);
  const auto get = [&](std::string_view name) {
    const std::string key = folder + std::string{name};
    return std::ranges::find(keys, key) != keys.end() ? bucket->get(key) : std::nullopt;
  };
  const std::optional<std::string> run_json = get(report::run_file);
  if (!run_json) return;
  local.clear();
  OutputFile log{local.path(report::log_file)};
  for (std::uint64_t number = 0; const auto piece = get(piece_file(number)); ++number) log.write(*piece);
  if (const auto metrics = get(report::server_metrics_file))
    replace_file(local.path(report::server_metrics_file), *metrics);
  replace_file(local.path(report::run_file), *run_json);
}

}  // namespace inferometer::shards
