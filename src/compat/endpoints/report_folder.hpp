#pragma once

#include <string>

#include "model/plan/report.hpp"

namespace inferometer::compat::endpoints {

// Results hold prompts and replies, and everyone can look into the temporary folder. So a result folder that
// is new there is made for its owner alone. One that is named for the time is always new, and settled here.
class ReportFolder {
 public:
  explicit ReportFolder(StoragePlan& storage);
  ReportFolder(const ReportFolder&) = delete;
  ReportFolder& operator=(const ReportFolder&) = delete;
  ~ReportFolder();  // Removes it if the run came to nothing.

 private:
  std::string made_;
};

}  // namespace inferometer::compat::endpoints
