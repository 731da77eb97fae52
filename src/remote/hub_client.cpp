#include "remote/hub_client.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <condition_variable>
#include <mutex>

#include "base/encodings.hpp"
#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/file.hpp"
#include "base/log.hpp"
#include "base/number.hpp"
#include "base/text.hpp"
#include "url/url.hpp"

namespace inferometer::remote {
namespace {

namespace fs = std::filesystem;

bool is_true(std::initializer_list<const char*> names) {
  const std::string value = lower_case(first_variable(names));
  return value == "1" || value == "on" || value == "yes" || value == "true";
}

fs::path user_folder() {
  const std::string home = first_variable({"HOME"});
  return home.empty() ? fs::current_path() : fs::path{home};
}

// Dockerfiles and manifests set variables with no shell to expand the "~".
fs::path path_from(std::initializer_list<const char*> names, const fs::path& fallback) {
  const std::string value = first_variable(names);
  if (value.empty()) return fallback;
  return value == "~" || value.starts_with("~/") ? user_folder().string() + value.substr(1) : value;
}

Duration timeout_from(const char* name, Duration fallback) {
  const std::string value{trim(first_variable({name}))};
  if (value.empty()) return fallback;
  if (const double seconds = parse_number<double>(value).value_or(0); seconds > 0)
    return from_seconds(std::min(seconds, max_seconds));
  throw Error{fmt::format("{} is \"{}\"", name, value), "set it to a number of seconds above zero"};
}

std::string implicit_token(const fs::path& home) {
  if (is_true({"HF_HUB_DISABLE_IMPLICIT_TOKEN"})) return {};
  std::string token = first_variable({"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"});
  const fs::path file = path_from({"HF_TOKEN_PATH"}, home / "token");
  std::error_code ignored;
  if (token.empty() && fs::is_regular_file(file, ignored)) token = read_file(file, 65536);
  return std::string{without_byte_order_mark(token)};
}

constexpr int max_redirects = 10;
constexpr int max_tries = 4;
constexpr Duration longest_wait = 6min;  // The hub counts requests in windows of five minutes.
constexpr Duration connect_timeout = 5s;
constexpr Duration check_timeout = 2s;

// The number that `text` has after `prefix`.
std::optional<std::uint64_t> number_after(std::string_view prefix, std::string_view text) {
  const std::size_t at = text.find(prefix);
  if (at == std::string_view::npos) return std::nullopt;
  text.remove_prefix(at + prefix.size());
  std::uint64_t number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc{}) return std::nullopt;
  return number;
}

bool is_redirect(const HttpResponse& reply) {
  return !reply.failure && reply.status / 100 == 3 && !reply.header("Location").empty();
}

HttpResponse too_many_redirects() { return {HttpFailure::bad_request, "too many redirects"}; }

std::string etag_of(const HttpResponse& reply) {
  std::string_view etag = reply.header("X-Linked-Etag");
  if (etag.empty()) etag = reply.header("ETag");
  if (etag.starts_with("W/")) etag.remove_prefix(2);
  std::string bare{etag};
  std::erase(bare, '"');
  return bare;
}

}  // namespace

HubSettings hub_settings_from_environment(const std::string& token) {
  HubSettings settings;
  if (const std::string endpoint = first_variable({"HF_ENDPOINT"}); !endpoint.empty())
    settings.endpoint = without_final_slash(endpoint);
  if (origin_of(settings.endpoint).empty())
    throw Error{"HF_ENDPOINT is not an http or https URL", "write it like https://hub.example.com"};
  const fs::path home =
      path_from({"HF_HOME"}, path_from({"XDG_CACHE_HOME"}, user_folder() / ".cache") / "huggingface");
  settings.cache = path_from({"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}, home / "hub");
  settings.token = trim(token.empty() ? implicit_token(home) : token);
  settings.offline = is_true({"HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"});
  settings.metadata_timeout = timeout_from("HF_HUB_ETAG_TIMEOUT", settings.metadata_timeout);
  settings.download_timeout = timeout_from("HF_HUB_DOWNLOAD_TIMEOUT", settings.download_timeout);
  return settings;
}

bool pause_for(Duration delay, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock{mutex};
  std::condition_variable_any{}.wait_for(lock, stop, delay, [] { return false; });
  return !stop.stop_requested();
}

std::optional<std::uint64_t> body_offset(const HttpResponse& reply) {
  return reply.status == 206 ? number_after("bytes ", reply.header("Content-Range")) : 0;
}

std::optional<Duration> retry_delay(const HttpResponse& reply, int tries) {
  if (tries >= max_tries) return std::nullopt;
  const Duration backoff = 125ms * (1U << static_cast<unsigned>(tries));
  // A host that is down or silent is not asked again, so that it delays a run only once.
  if (reply.failure) return reply.failure == HttpFailure::broken ? std::optional{backoff} : std::nullopt;
  constexpr std::array passing{408, 429, 500, 502, 503, 504};
  if (std::ranges::find(passing, reply.status) == passing.end()) return std::nullopt;
  Duration wait = reply.asked_wait().value_or(backoff);
  if (const auto seconds = number_after("t=", reply.header("RateLimit")); seconds && reply.status == 429) {
    // The time until the window ends is given in whole seconds, so a try at just that time could be early.
    wait = from_seconds(std::min(static_cast<double>(*seconds), max_seconds)) + 1s;
  }
  return wait <= longest_wait ? std::optional{wait} : std::nullopt;
}

bool HubClient::wait_to_retry(const HttpResponse& reply, int tries) const {
  const std::optional<Duration> delay = retry_delay(reply, tries);
  if (!delay) return false;
  if (*delay > 1s) {
    log::info(
        fmt::format("the hub answered HTTP {}; trying again in {}", reply.status, describe_duration(*delay)));
  }
  return pause_for(*delay, stop_);
}

HttpRequest HubClient::request_for(const std::string& url) const {
  HttpRequest request{.url = url,
                      .headers = {{"Accept-Encoding", "identity"}},
                      .tls = {.trust_as_python = true},
                      .use_proxy = true,
                      .connect_timeout = connect_timeout,
                      .stall_timeout = settings_.download_timeout,
                      .stop = stop_};
  if (!settings_.token.empty() && origin_of(url) == origin_of(settings_.endpoint)) {
    request.headers.push_back({"Authorization", "Bearer " + settings_.token});
  }
  return request;
}

HubFileInfo HubClient::head(std::string url, Duration timeout, const std::string& enough_commit) {
  const Instant deadline = now() + timeout;
  for (int redirects = 0; redirects <= max_redirects; ++redirects) {
    HttpRequest request = request_for(url);
    request.method = HttpRequest::Method::head;
    request.timeout = deadline - now();
    request.stall_timeout = timeout;
    HubFileInfo info{.reply = http_.send(request)};
    info.commit = info.reply.header("X-Repo-Commit");
    info.etag = etag_of(info.reply);
    info.size = number_after("", info.reply.header("X-Linked-Size"));
    if (!is_redirect(info.reply)) {
      if (!info.size) info.size = number_after("", info.reply.header("Content-Length"));
      return info;
    }
    url = resolve_url(url, info.reply.header("Location"));
    // A redirect to storage has the file's details itself, and its target is signed for GET alone.
    const bool to_storage = origin_of(url) != origin_of(request.url) || info.size;
    if (!info.commit.empty() && (to_storage || info.commit == enough_commit)) return info;
  }
  return {.reply = too_many_redirects()};
}

Duration HubClient::timeout_if(bool cache_will_do) const {
  return cache_will_do ? std::min(settings_.metadata_timeout, check_timeout) : settings_.metadata_timeout;
}

HubFileInfo HubClient::describe(const std::string& url, const std::string& cached_commit) {
  const bool cache_will_do = !cached_commit.empty();
  for (int tries = 1;; ++tries) {
    HubFileInfo info = head(url, timeout_if(cache_will_do), cached_commit);
    if (cache_will_do || !wait_to_retry(info.reply, tries)) return info;
  }
}

HttpResponse HubClient::get(std::string url, std::uint64_t offset, const BodySink& sink,
                            std::optional<Duration> timeout) {
  for (int redirects = 0; redirects <= max_redirects; ++redirects) {
    HttpRequest request = request_for(url);
    request.timeout = timeout;
    if (offset > 0) request.headers.push_back({"Range", fmt::format("bytes={}-", offset)});
    HttpResponse reply = http_.send(request, sink);
    if (!is_redirect(reply)) return reply;
    url = resolve_url(url, reply.header("Location"));
  }
  return too_many_redirects();
}

HttpResponse HubClient::ask(const std::string& url, bool cache_will_do) {
  for (int tries = 1;; ++tries) {
    HttpResponse reply = get(url, 0, {}, timeout_if(cache_will_do));
    if (cache_will_do || !wait_to_retry(reply, tries)) return reply;
  }
}

}  // namespace inferometer::remote
