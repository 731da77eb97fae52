#pragma once

#include <memory>
#include <string>

#include "remote/storage/bucket.hpp"

namespace inferometer::remote {

std::unique_ptr<Bucket> open_gcs(const BucketPlan& plan);
std::unique_ptr<Bucket> open_s3(const BucketPlan& plan);

// The URL that keys are appended to, without a final "/". The plan's region must be filled in.
std::string s3_bucket_url(const BucketPlan& plan);

}  // namespace inferometer::remote
