#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <thread>

#include "base/file.hpp"
#include "remote/storage/bucket.hpp"
#include "report/run_folder.hpp"

namespace inferometer::shards {

// An object cannot grow, so a bucket gets a shard's log in pieces, which are the log when joined.
std::string piece_file(std::uint64_t number);

// Copies a shard's records to a bucket during the run, so that they outlive its machine. They go to
// shard-K/RUN/, where no other run's can be.
class Mirror {
 public:
  // The log must exist.
  Mirror(const BucketPlan& plan, std::uint64_t run, std::uint32_t rank, report::RunFolder local);

  // Copies the rest. Throws Error.
  void finish();

 private:
  void keep_up(const std::stop_token& stop);
  void copy();

  std::unique_ptr<remote::Bucket> bucket_;
  std::string folder_;
  report::RunFolder local_;
  InputFile log_;
  std::string unsent_;
  std::uint64_t pieces_ = 0;
  std::map<std::string_view, std::string> sent_files_;
  std::jthread thread_;
};

// Makes `local` the folder that the shard wrote, as far as the bucket has it. Throws Error.
void fetch_mirrored(const BucketPlan& plan, std::uint64_t run, std::uint32_t rank,
                    const report::RunFolder& local);

}  // namespace inferometer::shards
