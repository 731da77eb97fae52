#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/plan/bucket.hpp"
#include "remote/documents.hpp"
#include "remote/http.hpp"

namespace inferometer::remote {

// Objects by their whole key. Every failure is an Error that names the object. For one thread at a time.
class Bucket {
 public:
  virtual ~Bucket() = default;

  // Replaces any object of that key. Readers see the old one or the new, never a part.
  virtual void put(const std::string& key, std::string_view bytes) = 0;
  // The same for a file of any size, of which one piece at a time is in memory.
  void put_file(const std::string& key, const std::filesystem::path& path);

  // Absent if there is no such object. One over 1 GiB is refused.
  virtual std::optional<std::string> get(const std::string& key) = 0;

  virtual void remove(const std::string& key) = 0;

  // The keys that start with `prefix`, in order. Over 100,000 are refused.
  std::vector<std::string> list(const std::string& prefix);

  // Such as "s3://name/key".
  std::string address(const std::string& key) const { return root_ + '/' + key; }

 protected:
  static constexpr std::size_t max_object_bytes = std::size_t{1} << 30U;

  // Gives 16 MiB at each call, then the rest, then nothing.
  using Pieces = std::function<std::string_view()>;

  explicit Bucket(std::string root) : root_{std::move(root)} {}

  static std::string content_type(std::string_view key);
  // Throws unless the reply `is_sound` and a success.
  HttpResponse check(std::string_view action, const std::string& key, HttpResponse reply,
                     bool is_sound = true) const;

 private:
  virtual void put_pieces(const std::string& key, std::uint64_t size, const Pieces& next) = 0;
  // Adds the keys of one page. False after the last; else it leaves in `query` what asks for the next.
  virtual bool list_page(Parameters& query, std::vector<std::string>& keys) = 0;

  std::string root_;
};

// These read the settings of the environment, and send nothing yet.
std::unique_ptr<Bucket> open_bucket(const BucketPlan& plan);
std::unique_ptr<Bucket> open_gcs(const BucketPlan& plan);
std::unique_ptr<Bucket> open_s3(const BucketPlan& plan);

// The URL that keys are appended to, without a final "/". The plan's region must be filled in.
std::string s3_bucket_url(const BucketPlan& plan);

}  // namespace inferometer::remote
