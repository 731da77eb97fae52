#include <gmock/gmock.h>

#include "config/loading.hpp"

namespace inferometer::config {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string prometheus(const std::string& keys) {
  return "metrics: {type: prometheus, prometheus: {" + keys + "}}";
}
std::string s3(const std::string& keys) { return "storage: {simple_storage_service: {" + keys + "}}"; }

TEST(MetricsConfig, ReadsPrometheusAndKeepsItsLoginOutOfTheSavedConfig) {
  const Loaded loaded = load_over_minimal(
      prometheus(R"(url: 'http://u:hunter2@p/v1/', scrape_interval: 0, filters: ['a = "x,y", b!~''z'''])"));
  const ServerMetricsPlan& plan = loaded.plan.server_metrics.value();
  EXPECT_EQ(plan.addresses.at(0).url, "http://p/v1");
  EXPECT_EQ(plan.interval, 30s);
  EXPECT_THAT(plan.filters, ElementsAre(R"(a="x,y")", "b!~'z'"));
  EXPECT_THAT(loaded.saved, Not(HasSubstr("hunter2")));
}

TEST(MetricsConfig, CollectsNothingWithoutASource) {
  EXPECT_FALSE(load_over_minimal("metrics: {type: default}").plan.server_metrics);
  EXPECT_THAT(load_over_minimal("metrics: {type: prometheus}").warnings, HasSubstr("collects nothing"));
}

TEST(CloudConfig, RefusesWhatCannotWork) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {prometheus("scrape_interval: 5"), "url is missing"},
      {prometheus("url: 'http://p', google_managed: true"), "is not Google's"},
      {prometheus("url: 'http://p', filters: [pod=a]"), "is not a label matcher"},
      {prometheus(R"(url: 'http://p', filters: ['a="b"} or up{c="d"'])"), "is not a label matcher"},
      {"metrics: {type: scrape, scrape: {urls: ['http://a', 'http://a/metrics']}}", "listed twice"},
      {"metrics: {type: default, scrape: {interval: 2}}", "applies only when"},
      {s3("bucket_name: 's3://b'"), "is not a bucket's name"},
      {s3("bucket_name: b, path: a/../c"), "means nothing in a bucket"},
      {s3("bucket_name: b, endpoint_url: 'http://u:p@h'"), "has a login"},
  };
  for (const auto& [yaml, words] : cases)
    EXPECT_THAT(load_over_minimal(yaml).errors, HasSubstr(words)) << yaml;
}

}  // namespace
}  // namespace inferometer::config
