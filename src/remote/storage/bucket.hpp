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
  virtual std::vector<std::string> list(const std::string& prefix) = 0;

  // Such as "s3://name/key".
  virtual std::string address(const std::string& key) const = 0;

 protected:
  static constexpr std::size_t piece_bytes = std::size_t{16} << 20U;
  static constexpr std::size_t max_object_bytes = std::size_t{1} << 30U;
  static constexpr int max_list_pages = 100;  // Of 1,000 keys.

  // Gives `piece_bytes` at each call, then the rest, then nothing.
  using Pieces = std::function<std::string_view()>;

  static std::string content_type(std::string_view key);

 private:
  virtual void put_pieces(const std::string& key, std::uint64_t size, const Pieces& next) = 0;
};

// Reads the settings of the environment, and sends nothing yet.
std::unique_ptr<Bucket> open_bucket(const BucketPlan& plan);

}  // namespace inferometer::remote
