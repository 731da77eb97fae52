#pragma once

#include <cstdint>
#include <string>

namespace inferometer {

// A cloud bucket that gets a copy of the run's files.
struct BucketPlan {
  enum class Service : std::uint8_t { gcs, s3 };

  Service service = Service::s3;
  std::string name;
  std::string folder;  // Empty, or ending in "/".
  std::string file_prefix;
  std::string endpoint, region, addressing_style;  // For S3. Empty: as the environment says.
  bool timestamped = false;                        // The folder is named for the time.
};

}  // namespace inferometer
