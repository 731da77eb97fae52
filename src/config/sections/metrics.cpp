#include <algorithm>
#include <utility>

#include "base/encodings.hpp"
#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "config/base_url.hpp"
#include "config/sections/sections.hpp"

namespace inferometer::config {
namespace {

std::string_view take(std::string_view& text, std::size_t size) {
  const std::string_view taken = text.substr(0, size);
  text = trim(text.substr(taken.size()));
  return taken;
}

// Zero unless `text` starts with a whole string.
std::size_t quoted_size(std::string_view text) {
  if (text.find_first_of("\"'`") != 0) return 0;
  for (std::size_t at = 1; at < text.size() && text[at] != '\n'; ++at) {
    if (text[at] == text.front()) return at + 1;
    if (text[at] == '\\' && text.front() != '`') ++at;
  }
  return 0;
}

// Splits PromQL such as `pod = "a", zone=~'eu.*'` into its matchers, without the spaces between their parts.
// Absent if the text is anything else, so that a filter can never change the rest of a query.
std::optional<std::vector<std::string>> split_label_matchers(std::string_view text) {
  constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
  std::vector<std::string> matchers;
  for (text = trim(text); !text.empty();) {
    const std::string_view name = take(text, std::max(quoted_size(text), text.find_first_not_of(letters)));
    const std::string_view test = take(text, text.find_first_not_of("=!~"));
    const std::string_view value = take(text, quoted_size(text));
    const bool is_test = test == "=" || test == "!=" || test == "=~" || test == "!~";
    if (name.empty() || name == "__name__" || !is_test || value.empty()) return std::nullopt;
    if (!text.empty() && take(text, 1) != ",") return std::nullopt;
    matchers.push_back(std::string{name}.append(test).append(value));
  }
  return matchers;
}

std::optional<MetricsAddress> read_metrics_address(const Node& node, Plan& plan, Findings& findings) {
  const std::optional<BaseUrl> url = read_service_url(node, findings);
  if (!url) return std::nullopt;
  if (url->basic_credentials.empty()) return MetricsAddress{url->address};
  plan.secrets.push_back(url->basic_credentials);
  if (!url->password.empty()) plan.secrets.push_back(url->password);
  return MetricsAddress{url->address, "Basic " + url->basic_credentials};
}

std::vector<MetricsAddress> read_pages(const Node& urls, Plan& plan, Findings& findings) {
  std::vector<MetricsAddress> pages;
  for (const Node& node : urls.children) {
    std::optional<MetricsAddress> address = read_metrics_address(node, plan, findings);
    if (!address) continue;
    if (std::ranges::count(address->url, '/') == 2) address->url += "/metrics";
    if (std::ranges::count(pages, address->url, &MetricsAddress::url) > 0) {
      findings.refuse(node, "is listed twice, which would count its requests twice");
    }
    pages.push_back(*address);
  }
  return pages;
}

ServerMetricsPlan read_scrape(const Node& scrape, Plan& plan, Findings& findings) {
  ServerMetricsPlan metrics;
  metrics.interval = scrape["interval"].optional_seconds().value_or(metrics.interval);
  metrics.addresses = read_pages(scrape["urls"], plan, findings);
  metrics.dcgm_addresses = read_pages(scrape["dcgm_urls"], plan, findings);
  for (const Node& gpu : scrape["dcgm_gpus"].children) metrics.dcgm_gpus.push_back(gpu.text);
  return metrics;
}

std::string read_token_file(const Node& path, Plan& plan, Findings& findings) {
  Node token = path;
  try {
    token.text = trim(decode_file(read_file(path.text, std::size_t{1} << 16U)));
  } catch (const Error& error) {
    findings.refuse(path, "cannot be used: " + error.diagnostics().front().problem);
    return {};
  }
  if (token.text.empty()) findings.refuse(path, "names an empty file");
  plan.secrets.push_back(token.text);
  return read_header_value(token, findings);
}

void read_credentials(const Node& prometheus, ServerMetricsPlan& metrics, Plan& plan, Findings& findings) {
  bool has_login = metrics.source == MetricsSource::google_managed ||
                   (!metrics.addresses.empty() && !metrics.addresses.front().authorization.empty());
  const auto add = [&](const Node& node, Header header) {
    if (equal_ignoring_case(header.name, "Authorization") && std::exchange(has_login, true)) {
      findings.refuse(
          node, "is a second way to log in to Prometheus",
          "keep one of an Authorization header, bearer_token_file, a login in the URL and google_managed");
    }
    metrics.headers.push_back(std::move(header));
  };
  for (const Node& header : prometheus["headers"].children) {
    check_header_name(header, header.key, findings);
    if (header.is_set()) add(header, {header.key, read_header_value(header, findings)});
  }
  if (const Node& path = prometheus["bearer_token_file"]; path.is_set())
    add(path, {"Authorization", "Bearer " + read_token_file(path, plan, findings)});
}

ServerMetricsPlan read_prometheus(const Node& prometheus, Plan& plan, Findings& findings) {
  const bool managed = prometheus["google_managed"].is_true();
  const Duration interval = prometheus["scrape_interval"].seconds();
  ServerMetricsPlan metrics{.source = managed ? MetricsSource::google_managed : MetricsSource::prometheus,
                            .interval = interval == 0s ? 30s : interval};
  if (const Node& url = prometheus["url"]; !url.is_set()) {
    if (!managed)
      findings.refuse(url, "is missing", "give it, or set google_managed, or use metrics.type scrape");
  } else if (const auto address = read_metrics_address(url, plan, findings)) {
    metrics.addresses.push_back(*address);
    // inference-perf saves both. Google's token must go nowhere else.
    if (managed && !address->url.starts_with("https://monitoring.googleapis.com/")) {
      findings.refuse(url, "is not Google's, but google_managed is true", "keep one of them");
    }
  }
  read_credentials(prometheus, metrics, plan, findings);
  for (const Node& filter : prometheus["filters"].children) {
    if (const auto matchers = split_label_matchers(filter.text)) {
      metrics.filters.insert(metrics.filters.end(), matchers->begin(), matchers->end());
    } else {
      findings.refuse(filter, "is not a label matcher",
                      R"(write one such as namespace="prod", with the quotes)");
    }
  }
  return metrics;
}

}  // namespace

Setting metrics_section() {
  std::vector<Setting> keys{
      choice(
          "type",
          "`scrape` reads the server's `/metrics`, `prometheus` asks a Prometheus, `default` does neither.",
          {"prometheus", "scrape", "default"})
          .required(),
      block("prometheus", "The Prometheus server that scrapes them.",
            {
                seconds("scrape_interval", "How often it scrapes. 0 means 30.").defaults_to("15"),
                text("url", "Its address.").secret(Secrecy::url),
                text("bearer_token_file", "A file with a token that it wants, such as a service account's."),
                map_of(text("headers", "Sent with every query, such as a tenant's `X-Scope-OrgID`."))
                    .secret(Secrecy::headers),
                list_of(text("filters", "Label matchers for every query.")).defaults_to("[]"),
                boolean("google_managed", "Queries Google's managed service.").defaults_to("false"),
            })
          .used_with("type", {"prometheus"}),
      block("scrape", "Reading `/metrics` without a Prometheus.",
            {
                seconds("interval", "The pause between readings.").at_least(0.01).defaults_to("1"),
                list_of(text("urls", "The pages to read. None: the server's own at each of the run's URLs.")
                            .secret(Secrecy::url))
                    .defaults_to("[]"),
                list_of(text("dcgm_urls", "DCGM exporters, whose GPUs' power gives joules a token.")
                            .secret(Secrecy::url)),
                list_of(text("dcgm_gpus",
                             "The GPUs that count, each by its number, its UUID or its pod. Unset: all.")),
            })
          .needs("type", {"scrape"}),
  };
  return block("metrics", "The server's own metrics.", std::move(keys));
}

void read_metrics(const Node& metrics, const Node& report, Plan& plan, Findings& findings) {
  const Node& type = metrics["type"];
  if (type.text == "scrape") {
    plan.server_metrics = read_scrape(metrics["scrape"], plan, findings);
  } else if (metrics["prometheus"].is_set()) {
    plan.server_metrics = read_prometheus(metrics["prometheus"], plan, findings);
  } else {
    if (type.text == "prometheus") {
      findings.unused_unless_saved(type, "collects nothing without metrics.prometheus",
                                   "the type scrape needs no Prometheus");
    }
    return;
  }
  plan.server_metrics->summary = report["prometheus.summary"].is_true();
  plan.server_metrics->per_stage = report["prometheus.per_stage"].is_true();
}

}  // namespace inferometer::config
