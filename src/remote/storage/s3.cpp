#include <fmt/core.h>

#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "remote/cloud/aws_account.hpp"
#include "remote/cloud/exchange.hpp"
#include "remote/storage/bucket.hpp"
#include "url/url.hpp"

namespace inferometer::remote {
namespace {

using Method = HttpRequest::Method;

class S3Bucket final : public Bucket {
 public:
  explicit S3Bucket(BucketPlan plan)
      : Bucket{"s3://" + plan.name}, plan_{std::move(plan)}, settings_{read_aws_settings(plan_.region)} {
    plan_.region = settings_.region;
    if (plan_.endpoint.empty()) plan_.endpoint = settings_.endpoint("s3");
    if (plan_.addressing_style.empty()) plan_.addressing_style = settings_.profile["s3.addressing_style"];
    if (!plan_.endpoint.empty() && origin_of(plan_.endpoint).empty()) {
      throw Error{"the S3 endpoint is not an http or https URL",
                  "check AWS_ENDPOINT_URL_S3, AWS_ENDPOINT_URL and the profile's endpoint_url"};
    }
  }

  void put(const std::string& key, std::string_view bytes) override {
    check("write", key, send(Method::put, key, {}, bytes));
  }

  std::optional<std::string> get(const std::string& key) override {
    HttpResponse reply = send(Method::get, key, {});
    if (reply.status == 404 && xml_text(reply.body, "Code") != "NoSuchBucket") return std::nullopt;
    return check("read", key, std::move(reply)).body;
  }

  void remove(const std::string& key) override { check("remove", key, send(Method::remove, key, {})); }

 private:
  bool list_page(Parameters& query, std::vector<std::string>& keys) override {
    query["list-type"] = "2";
    const std::string xml = check("list", query["prefix"], send(Method::get, "", query)).body;
    for (std::string& key : xml_texts(xml, "Key")) keys.push_back(std::move(key));
    query["continuation-token"] = xml_text(xml, "NextContinuationToken");
    return xml_text(xml, "IsTruncated") == "true";
  }

  void put_pieces(const std::string& key, std::uint64_t /*size*/, const Pieces& next) override {
    const std::string id =
        xml_text(check("write", key, send(Method::post, key, {{"uploads", ""}})).body, "UploadId");
    try {
      std::string parts;
      int number = 0;
      for (std::string_view piece = next(); !piece.empty(); piece = next()) {
        const Parameters query{{"partNumber", std::to_string(++number)}, {"uploadId", id}};
        const HttpResponse reply = check("write", key, send(Method::put, key, query, piece));
        parts += fmt::format("<Part><PartNumber>{}</PartNumber><ETag>{}</ETag></Part>", number,
                             reply.header("ETag"));
      }
      const std::string xml = fmt::format("<CompleteMultipartUpload>{}</CompleteMultipartUpload>", parts);
      const HttpResponse reply = send(Method::post, key, {{"uploadId", id}}, xml);
      // Joining the parts can fail after the status 200 has been sent.
      check("write", key, reply, reply.body.find("<Error>") == npos);
    } catch (const Error&) {
      send(Method::remove, key, {{"uploadId", id}});  // Or the parts would be billed for ever.
      throw;
    }
  }

  HttpResponse send(Method method, const std::string& key, const Parameters& query,
                    std::string_view body = {}) {
    HttpResponse reply = send_to_region(method, key, query, body);
    if (reply.status != 301 && reply.status != 307 && reply.status != 400) return reply;
    std::string region{reply.header("x-amz-bucket-region")};
    if (region.empty()) region = xml_text(reply.body, "Region");
    if (!is_region_name(region) || region == plan_.region) return reply;
    plan_.region = region;
    return send_to_region(method, key, query, body);
  }

  HttpResponse send_to_region(Method method, const std::string& key, const Parameters& query,
                              std::string_view body) {
    HttpRequest request{
        .method = method, .body = body, .use_proxy = true, .max_body_bytes = max_object_bytes};
    request.url = fmt::format("{}/{}{}{}", s3_bucket_url(plan_), percent_encoded(key, "/"),
                              query.empty() ? "" : "?", url_encoded(query));
    request.tls = settings_.tls;
    if (method == Method::post || method == Method::put) {
      request.headers.push_back({"Content-Type", content_type(query.contains("uploadId") ? "" : key)});
    }
    const AwsCredentials& credentials = credentials_.get([&] { return find_aws_credentials(settings_); });
    sign_for_aws(request, credentials, plan_.region, "s3", std::chrono::system_clock::now());
    return send_patiently(client_, request);
  }

  BucketPlan plan_;
  AwsSettings settings_;
  Renewed<AwsCredentials> credentials_;
  HttpClient client_;
};

}  // namespace

std::string s3_bucket_url(const BucketPlan& plan) {
  // AWS's certificates cover one label more, so a name with a dot cannot be part of the host.
  const bool fits_host =
      plan.name == lower_case(plan.name) && plan.name.find_first_of("._") == std::string::npos;
  const bool in_host = plan.addressing_style == "virtual" ||
                       (plan.addressing_style != "path" && plan.endpoint.empty() && fits_host);
  std::string url = plan.endpoint.empty() ? "https://" + aws_host("s3", plan.region) : plan.endpoint;
  return in_host ? url.insert(url.find("://") + 3, plan.name + '.') : url + '/' + plan.name;
}

std::unique_ptr<Bucket> open_s3(const BucketPlan& plan) { return std::make_unique<S3Bucket>(plan); }

}  // namespace inferometer::remote
