#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "model/plan.hpp"
#include "remote/storage/bucket.hpp"
#include "report/run_folder.hpp"

namespace inferometer::run {

// Copies a run's files to the plan's buckets, if it has any.
class Uploads {
 public:
  // Writes config.yaml to each bucket, which proves access with no other right than the one that is needed.
  // To be made before the run writes anything.
  Uploads(const Plan& plan, std::string_view config_yaml);

  // Uploads the rest, and logs what fails. Returns whether all of it arrived.
  [[nodiscard]] bool finish(const report::RunFolder& run);

 private:
  struct Target {
    std::unique_ptr<remote::Bucket> bucket;
    std::string prefix;
    std::vector<std::string> stale;  // The keys of an earlier run's files that could not be removed.
  };

  void upload(Target& target, const report::RunFolder& run) const;

  std::vector<Target> targets_;
  bool owns_folder_ = false;  // If not, it may hold the user's own files, which must stay on this machine.
};

}  // namespace inferometer::run
