#include "shards/board.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <utility>

#include "base/error.hpp"
#include "base/file.hpp"
#include "records/presence.hpp"
#include "remote/storage/bucket.hpp"

namespace inferometer::shards {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view presence_file = "presence.json";

// An NFS client remembers for up to a minute which names a folder holds, unless the folder is opened.
bool look_afresh(const fs::path& folder) {
  return static_cast<bool>(Descriptor{::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)});
}

class FolderBoard final : public Board {
 public:
  explicit FolderBoard(report::RunFolder run) : run_{std::move(run)} {}

  void post(std::uint32_t rank, std::string_view text) override {
    const report::RunFolder own = folder_of(run_, rank);
    if (!std::exchange(has_folder_, true)) own.create();
    // It is closed before it gets its name, as only closing sends the bytes to an NFS server.
    const fs::path draft = own.path(fmt::format("{}.{}.partial", presence_file, ::getpid()));
    OutputFile{draft}.write(text);
    std::error_code code;
    fs::rename(draft, own.path(presence_file), code);
    if (code) throw Error{Diagnostic{own.path(presence_file), 0, "cannot replace: " + code.message()}};
  }

  std::optional<std::string> read(std::uint32_t rank) override {
    const report::RunFolder other = folder_of(run_, rank);
    if (!look_afresh(other.folder())) look_afresh(run_.folder());
    std::error_code ignored;
    if (!fs::is_regular_file(other.path(presence_file), ignored)) return std::nullopt;
    return read_file(other.path(presence_file), records::max_presence_bytes);
  }

  Pace pace() const override { return {.alert = 20ms, .calm = 200ms, .between_posts = 0s, .clock_beats = 8}; }
  std::string address() const override { return run_.folder(); }

 private:
  report::RunFolder run_;
  bool has_folder_ = false;
};

class BucketBoard final : public Board {
 public:
  explicit BucketBoard(BucketPlan plan) : plan_{std::move(plan)}, bucket_{remote::open_bucket(plan_)} {
    bucket_->list(key_of(0));  // The merge needs this right, and would find out too late.
  }

  void post(std::uint32_t rank, std::string_view text) override { bucket_->put(key_of(rank), text); }
  std::optional<std::string> read(std::uint32_t rank) override { return bucket_->get(key_of(rank)); }

  // Google takes one write a second to an object.
  Pace pace() const override {
    const Duration between_posts = plan_.service == BucketPlan::Service::gcs ? 1s : 250ms;
    return {.alert = 100ms, .calm = 1s, .between_posts = between_posts, .clock_beats = 3};
  }

  std::string address() const override { return bucket_->address(plan_.folder); }

 private:
  std::string key_of(std::uint32_t rank) const {
    return fmt::format("{}{}/{}{}", plan_.folder, folder_name(rank), plan_.file_prefix, presence_file);
  }

  BucketPlan plan_;
  std::unique_ptr<remote::Bucket> bucket_;
};

}  // namespace

std::string folder_name(std::uint32_t rank) { return fmt::format("shard-{}", rank); }

report::RunFolder folder_of(const report::RunFolder& run, std::uint32_t rank) {
  return {run.folder() / folder_name(rank), run.prefix()};
}

std::unique_ptr<Board> board_in(const report::RunFolder& run) { return std::make_unique<FolderBoard>(run); }
std::unique_ptr<Board> board_in(const BucketPlan& bucket) { return std::make_unique<BucketBoard>(bucket); }

}  // namespace inferometer::shards
