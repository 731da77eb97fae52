#include "remote/storage/bucket.hpp"

#include <algorithm>

#include <fmt/core.h>
#include "base/error.hpp"
#include "base/file.hpp"
#include "remote/cloud/exchange.hpp"

namespace inferometer::remote {

void Bucket::put_file(const std::string& key, const std::filesystem::path& path) {
  constexpr std::size_t piece_bytes = std::size_t{16} << 20U;
  InputFile file{path};
  std::error_code code;
  const std::uint64_t size = std::filesystem::file_size(path, code);
  if (code) throw Error{Diagnostic{path.string(), 0, "cannot read: " + code.message()}};
  std::uint64_t left = size;
  std::string piece;
  const Pieces next = [&]() -> std::string_view {
    piece.resize(std::min<std::uint64_t>(left, piece_bytes));
    for (std::size_t filled = 0; filled < piece.size();) {
      const std::size_t count = file.read(&piece[filled], piece.size() - filled);
      if (count == 0) throw Error{Diagnostic{path.string(), 0, "became shorter during its upload"}};
      filled += count;
    }
    left -= piece.size();
    return piece;
  };
  size <= piece_bytes ? put(key, next()) : put_pieces(key, size, next);
}

std::vector<std::string> Bucket::list(const std::string& prefix) {
  constexpr int most_pages = 100;  // Of 1,000 keys.
  std::vector<std::string> keys;
  Parameters query{{"prefix", prefix}};
  for (int page = 0; page < most_pages; ++page) {
    if (!list_page(query, keys)) return keys;
  }
  throw Error{fmt::format("cannot list {}: it holds too many objects", address(prefix))};
}

HttpResponse Bucket::check(std::string_view action, const std::string& key, HttpResponse reply,
                           bool is_sound) const {
  if (reply.ok() && is_sound) return reply;
  throw Error{fmt::format("cannot {} {}: {}", action, address(key), describe_refusal(reply))};
}

std::string Bucket::content_type(std::string_view key) {
  const std::string_view ending = key.substr(key.rfind('.') + 1);
  if (ending == "json" || ending == "yaml") return "application/" + std::string{ending};
  if (ending == "html" || ending == "csv") return "text/" + std::string{ending} + "; charset=utf-8";
  return ending == "png" ? "image/png" : "application/octet-stream";
}

std::unique_ptr<Bucket> open_bucket(const BucketPlan& plan) {
  return plan.service == BucketPlan::Service::s3 ? open_s3(plan) : open_gcs(plan);
}

}  // namespace inferometer::remote
