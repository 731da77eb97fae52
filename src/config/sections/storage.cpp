#include <filesystem>
#include <utility>

#include "base/date_text.hpp"
#include "base/text.hpp"
#include "config/base_url.hpp"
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
  const std::string stamp = local_text(now, "%Y%m%d-%H%M%S");
  constexpr std::string_view field = "{timestamp}";
  for (std::size_t at = path.find(field); at != std::string::npos; at = path.find(field, at)) {
    path.replace(at, field.size(), stamp);
  }
  return path;
}

// As a key starts: with no "/" in front, and no "." or "..", which HTTP clients would resolve.
std::string key_folder(const Node& path, Findings& findings) {
  std::string folder;
  for (const std::filesystem::path& part : std::filesystem::path{path.text}.relative_path()) {
    if (part == "..") findings.refuse(path, R"(has "..", which means nothing in a bucket)");
    if (!part.empty() && part != ".") folder += part.string() + '/';
  }
  return folder;
}

BucketPlan read_bucket(Node& block, BucketPlan::Service service, WallTime now, Findings& findings) {
  Node& path = block.at("path");
  const std::string written = std::exchange(path.text, with_timestamp(path.text, now));
  BucketPlan bucket;
  bucket.timestamped = path.text != written;
  bucket.service = service;
  bucket.name = block["bucket_name"].text;
  bucket.folder = key_folder(path, findings);
  bucket.file_prefix = block["report_file_prefix"].text;
  bucket.region = block["region_name"].text;
  bucket.addressing_style = block["addressing_style"].text;
  if (bucket.name.empty() || bucket.name.front() == '.' ||
      lower_case(bucket.name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-_") !=
          std::string::npos) {
    findings.refuse(block["bucket_name"], "is not a bucket's name",
                    "leave out s3:// or gs://; folders go in path");
  }
  if (bucket.file_prefix.find('/') != std::string::npos)
    findings.refuse(block["report_file_prefix"], "has a /", "folders go in " + path.path);
  if (const Node& endpoint = block["endpoint_url"]; !endpoint.text.empty()) {
    const BaseUrl url = read_service_url(endpoint, findings).value_or(BaseUrl{});
    if (!url.basic_credentials.empty())
      findings.refuse(endpoint, "has a login", "put it in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
    bucket.endpoint = url.address;
  }
  return bucket;
}

}  // namespace

Setting storage_section() {
  std::vector<Setting> keys{
      block("local_storage", "A folder on this machine.", {path_key().alias("--out"), prefix_key()}).always(),
      block("google_cloud_storage", "A Google Cloud Storage bucket.",
            {path_key(), prefix_key(), bucket_key()}),
      block("simple_storage_service", "An S3 bucket.",
            {
                path_key(),
                prefix_key(),
                bucket_key(),
                text("endpoint_url", "The address of a service other than AWS.").secret(Secrecy::url),
                text("region_name", "The bucket's region."),
                choice("addressing_style", "Whether the bucket is named in the host or the path.",
                       {"auto", "virtual", "path"}),
            }),
  };
  return block("storage", "Where reports go. Null saves nothing.", std::move(keys)).always().or_null();
}

void read_storage(Node& storage, WallTime now, Plan& plan, Findings& findings) {
  if (!storage.is_set()) {
    if (plan.report.csv)
      findings.refuse(storage, "is null, so the CSV files would not be saved", "give --out DIR");
    return;
  }
  for (const auto& [key, service] : {std::pair{"google_cloud_storage", BucketPlan::Service::gcs},
                                     std::pair{"simple_storage_service", BucketPlan::Service::s3}}) {
    if (storage[key].is_set()) plan.buckets.push_back(read_bucket(storage.at(key), service, now, findings));
  }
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
