#include <array>
#include <ctime>
#include <utility>

#include "config/sections/sections.hpp"

namespace inferometer::config {
namespace {

Setting path_key() {
  return text("path", "The folder for reports. `{timestamp}` becomes the local time.")
      .defaults_to("reports-{timestamp}");
}

Setting prefix_key() { return text("report_file_prefix", "Put before each file's name."); }
Setting bucket_key() { return text("bucket_name", "The bucket.").required(); }

std::string with_timestamp(std::string path, WallTime now) {
  const std::time_t seconds = std::chrono::system_clock::to_time_t(now);
  std::tm local{};
  localtime_r(&seconds, &local);
  std::array<char, 32> buffer{};
  const std::string_view stamp{buffer.data(),
                               std::strftime(buffer.data(), buffer.size(), "%Y%m%d-%H%M%S", &local)};
  constexpr std::string_view field = "{timestamp}";
  for (std::size_t at = path.find(field); at != std::string::npos; at = path.find(field, at)) {
    path.replace(at, field.size(), stamp);
  }
  return path;
}

}  // namespace

Setting storage_section() {
  std::vector<Setting> keys{
      block("local_storage", "A folder on this machine.", {path_key().alias("--out"), prefix_key()}).always(),
      block("google_cloud_storage", "A Google Cloud Storage bucket.",
            {path_key(), prefix_key(), bucket_key()})
          .unbuilt(),
      block("simple_storage_service", "An S3 bucket.",
            {
                path_key(),
                prefix_key(),
                bucket_key(),
                text("endpoint_url", "The address of a service other than AWS.").secret(Secrecy::url),
                text("region_name", "The bucket's region."),
                choice("addressing_style", "Whether the bucket is named in the host or the path.",
                       {"auto", "virtual", "path"}),
            })
          .unbuilt(),
  };
  return block("storage", "Where reports go. Null saves nothing.", std::move(keys)).always().or_null();
}

void read_storage(Node& storage, WallTime now, Plan& plan, Findings& findings) {
  if (!storage.is_set()) return;
  Node& path = storage.at("local_storage").at("path");
  const Node& prefix = storage["local_storage.report_file_prefix"];
  if (path.text.empty())
    findings.refuse(path, "is empty", "name a folder, or set storage to null to save nothing");
  if (prefix.text.find('/') != std::string::npos)
    findings.refuse(prefix, "has a /", "folders go in storage.local_storage.path");
  const std::string written = std::exchange(path.text, with_timestamp(path.text, now));
  plan.storage = {.folder = path.text, .file_prefix = prefix.text, .timestamped = path.text != written};
}

}  // namespace inferometer::config
