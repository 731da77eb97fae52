#include "remote/http.hpp"

#include <curl/curl.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <exception>
#include <filesystem>

#include "base/authorities.hpp"
#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/number.hpp"
#include "base/retry_delay.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "url/proxy.hpp"
#include "url/url.hpp"

namespace inferometer::remote {
namespace {

constexpr std::size_t max_headers = 1000;

using HeaderList = std::unique_ptr<curl_slist, void (*)(curl_slist*)>;

// What libcurl's callbacks work on.
struct Transfer {
  const HttpRequest& request;
  const BodySink& sink;
  HttpResponse response;
  std::exception_ptr thrown;  // Must not unwind through libcurl.

  bool fail(HttpFailure failure, std::string problem) {
    response.failure = failure;
    response.problem = std::move(problem);
    return false;
  }

  bool take_header(std::string_view line) {
    if (line.starts_with("HTTP/")) {
      // Anything before came from a proxy, or with "100 Continue".
      response.headers.clear();
      response.status = parse_number<int>(line.substr(line.find(' ') + 1, 3)).value_or(0);
    } else if (const std::size_t colon = line.find(':'); colon != std::string_view::npos) {
      if (response.headers.size() == max_headers) return fail(HttpFailure::too_large, "too many headers");
      response.headers.push_back(
          {std::string{line.substr(0, colon)}, std::string{trim(line.substr(colon + 1))}});
    }
    return true;
  }

  bool take_body(std::string_view piece) {
    if (sink && response.ok()) return sink(response, piece) || fail(HttpFailure::stopped, "stopped early");
    if (response.body.size() + piece.size() > request.max_body_bytes) {
      return fail(HttpFailure::too_large, fmt::format("the reply is over the limit of {} bytes",
                                                      with_commas(request.max_body_bytes)));
    }
    response.body += piece;
    return true;
  }
};

template <bool (Transfer::*take)(std::string_view)>
std::size_t deliver(const char* data, std::size_t /*always_one*/, std::size_t size, void* context) {
  auto& transfer = *static_cast<Transfer*>(context);
  try {
    return (transfer.*take)({data, size}) ? size : 0;
  } catch (...) {
    transfer.thrown = std::current_exception();
    return 0;
  }
}

void* new_handle(void* (*make)()) {
  static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  void* handle = started == CURLE_OK ? make() : nullptr;
  if (handle == nullptr) throw Error{"cannot start libcurl"};
  return handle;
}

// As curl_easy_perform, which would notice `stop` only once a second.
CURLcode perform(CURLM* connections, CURL* curl, const std::stop_token& stop) {
  const std::stop_callback wake{stop, [connections] { curl_multi_wakeup(connections); }};
  curl_multi_add_handle(connections, curl);
  int running = 0;
  while (curl_multi_perform(connections, &running) == CURLM_OK && running > 0 && !stop.stop_requested()) {
    curl_multi_poll(connections, nullptr, 0, 1000, nullptr);
  }
  int queued = 0;
  const CURLMsg* done = curl_multi_info_read(connections, &queued);
  const CURLcode code = done == nullptr ? CURLE_ABORTED_BY_CALLBACK : done->data.result;
  curl_multi_remove_handle(connections, curl);
  return code;
}

bool can_be_sent(const Header& header) {
  constexpr std::string_view breaks{"\r\n\0", 3};
  return (header.name + header.value).find_first_of(breaks) == std::string::npos;
}

HeaderList header_list(const std::vector<Header>& headers) {
  curl_slist* list = nullptr;
  for (const auto& [name, value] : headers) {
    // To libcurl, "Name:" means to leave the header out.
    const std::string line = value.empty() ? name + ";" : fmt::format("{}: {}", name, value);
    list = curl_slist_append(list, line.c_str());
  }
  return {list, curl_slist_free_all};
}

void trust(CURL* curl, const std::string& path) {
  std::error_code ignored;
  const CURLoption option = std::filesystem::is_directory(path, ignored) ? CURLOPT_CAPATH : CURLOPT_CAINFO;
  curl_easy_setopt(curl, option, path.c_str());
}

void set_authorities(CURL* curl, const TlsOptions& tls) {
  if (const auto bundle = authorities_in_place_of(curl_version_info(CURLVERSION_NOW)->cainfo)) {
    for (const CURLoption option : {CURLOPT_CAINFO, CURLOPT_PROXY_CAINFO})
      curl_easy_setopt(curl, option, bundle->empty() ? nullptr : bundle->c_str());
  }
  // The load follows OpenSSL, which wants a chain to end in a root; libcurl is content with less.
  if (!tls.trust_as_python) curl_easy_setopt(curl, CURLOPT_SSL_OPTIONS, long{CURLSSLOPT_NO_PARTIALCHAIN});
  if (!tls.ca_path.empty()) {
    curl_easy_setopt(curl, CURLOPT_CAINFO, nullptr);
    curl_easy_setopt(curl, CURLOPT_CAPATH, nullptr);
    trust(curl, tls.ca_path);
    return;
  }
  const std::string folders = first_variable({"SSL_CERT_DIR"});
  if (!folders.empty()) curl_easy_setopt(curl, CURLOPT_CAPATH, folders.c_str());
  if (tls.trust_as_python) {
    const std::string bundle = first_variable({"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"});
    if (!bundle.empty()) trust(curl, bundle);
  } else if (const std::string file = first_variable({"SSL_CERT_FILE"}); !file.empty()) {
    std::error_code ignored;  // OpenSSL passes over a file that is not there.
    curl_easy_setopt(curl, CURLOPT_CAINFO,
                     std::filesystem::is_regular_file(file, ignored) ? file.c_str() : nullptr);
  }
}

void set_tls(CURL* curl, const TlsOptions& tls) {
  if (!tls.cert_path.empty()) curl_easy_setopt(curl, CURLOPT_SSLCERT, tls.cert_path.c_str());
  if (!tls.key_path.empty()) curl_easy_setopt(curl, CURLOPT_SSLKEY, tls.key_path.c_str());
  curl_easy_setopt(curl, CURLOPT_KEYPASSWD, "");  // Or an encrypted key would prompt on the terminal.
  curl_easy_setopt(curl, CURLOPT_SSL_VERIFYPEER, tls.verify ? 1L : 0L);
  curl_easy_setopt(curl, CURLOPT_SSL_VERIFYHOST, tls.verify ? 2L : 0L);
  set_authorities(curl, tls);
}

// libcurl reads zero as no limit, and keeps milliseconds in an int.
template <class Unit>
long whole(Duration duration) {
  return std::chrono::ceil<Unit>(std::clamp<Duration>(duration, 1ms, 24h)).count();
}

void set_method(CURL* curl, const HttpRequest& request) {
  using enum HttpRequest::Method;
  curl_easy_setopt(curl, CURLOPT_NOBODY, request.method == head ? 1L : 0L);
  if (request.method == get || request.method == head) return;
  curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, std::string{name_of(request.method)}.c_str());
  if (request.method == remove) return;
  curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
  // Given a null, libcurl would read standard input.
  curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.body.empty() ? "" : &request.body.front());
}

void insist_on_http2(CURL* curl, const std::string& url) {
  curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_2_PRIOR_KNOWLEDGE});
  // Before 8.0, libcurl fails the second request on such a connection if it has no TLS.
  if (curl_version_info(CURLVERSION_NOW)->version_num < 0x080000 && origin_of(url).starts_with("http:"))
    curl_easy_setopt(curl, CURLOPT_FORBID_REUSE, 1L);
}

void set_proxy(CURL* curl, const std::optional<Proxy>& proxy) {
  curl_easy_setopt(curl, CURLOPT_PROXY, proxy ? proxy->authority().c_str() : "");
  if (!proxy) return;
  curl_easy_setopt(curl, CURLOPT_NOPROXY, "");
  if (proxy->login.empty()) return;
  const std::size_t colon = proxy->login.find(':');
  curl_easy_setopt(curl, CURLOPT_PROXYUSERNAME, proxy->login.substr(0, colon).c_str());
  curl_easy_setopt(curl, CURLOPT_PROXYPASSWORD, proxy->login.substr(colon + 1).c_str());
}

void set_options(CURL* curl, const HttpRequest& request) {
  curl_easy_setopt(curl, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
  set_method(curl, request);
  curl_easy_setopt(curl, CURLOPT_USERAGENT, fmt::format("inferometer/{}", version()).c_str());
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_QUICK_EXIT, 1L);  // Or a timeout would still wait for a stuck name look-up.
  curl_easy_setopt(curl, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  if (!request.use_proxy) set_proxy(curl, request.as_the_load ? proxy_for(request.url) : std::nullopt);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS,
                   whole<std::chrono::milliseconds>(request.connect_timeout));
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, whole<std::chrono::seconds>(request.stall_timeout));
  if (request.timeout) {
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, whole<std::chrono::milliseconds>(*request.timeout));
  }
  if (request.http2_only) insist_on_http2(curl, request.url);
  set_tls(curl, request.tls);
}

HttpFailure classify(CURL* curl, CURLcode code, std::string_view problem) {
  long tunnel_status = 0;
  curl_easy_getinfo(curl, CURLINFO_HTTP_CONNECTCODE, &tunnel_status);
  if (tunnel_status >= 300) return HttpFailure::unreachable;
  switch (code) {
    case CURLE_URL_MALFORMAT:
      return HttpFailure::bad_request;
    case CURLE_ABORTED_BY_CALLBACK:
      return HttpFailure::stopped;
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
      return HttpFailure::unreachable;
    case CURLE_SSL_CONNECT_ERROR:
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_SSL_CERTPROBLEM:
    case CURLE_SSL_CACERT_BADFILE:
    case CURLE_SSL_CIPHER:
      return HttpFailure::tls;
    case CURLE_OPERATION_TIMEDOUT: {
      long sent = 0;
      curl_easy_getinfo(curl, CURLINFO_REQUEST_SIZE, &sent);
      return sent > 0 ? HttpFailure::timed_out : HttpFailure::unreachable;
    }
    default:
      // TLS 1.3 refuses a client's certificate only after the handshake, with an alert on the first read.
      return problem.find(" alert ") == std::string_view::npos ? HttpFailure::broken : HttpFailure::tls;
  }
}

}  // namespace

std::string_view HttpResponse::header(std::string_view name) const {
  const auto found = std::ranges::find_if(
      headers, [&](const Header& header) { return equal_ignoring_case(header.name, name); });
  return found == headers.end() ? std::string_view{} : found->value;
}

std::optional<Duration> HttpResponse::asked_wait() const {
  return inferometer::retry_delay("Retry-After", header("Retry-After"), std::chrono::system_clock::now());
}

HttpClient::HttpClient()
    : connections_{new_handle(curl_multi_init), [](void* multi) { curl_multi_cleanup(multi); }},
      handle_{new_handle(curl_easy_init), curl_easy_cleanup} {}

HttpResponse HttpClient::send(const HttpRequest& request, const BodySink& sink) {
  if (origin_of(request.url).empty()) {
    return {.failure = HttpFailure::bad_request, .problem = "the address is not an http or https URL"};
  }
  if (!std::ranges::all_of(request.headers, can_be_sent)) {
    return {.failure = HttpFailure::bad_request, .problem = "a header or token has a line break in it"};
  }
  CURL* curl = handle_.get();
  Transfer transfer{.request = request, .sink = sink};
  const HeaderList headers = header_list(request.headers);
  std::array<char, CURL_ERROR_SIZE> detail{};
  set_options(curl, request);
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, detail.data());
  curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, &deliver<&Transfer::take_header>);
  curl_easy_setopt(curl, CURLOPT_HEADERDATA, &transfer);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, &deliver<&Transfer::take_body>);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &transfer);

  const CURLcode code = perform(connections_.get(), curl, request.stop);
  if (code != CURLE_OK && !transfer.response.failure) {
    const std::string problem = detail[0] == '\0' ? curl_easy_strerror(code) : detail.data();
    transfer.fail(classify(curl, code, problem), problem);
  }
  curl_easy_reset(curl);  // Forgets the pointers to this frame, and keeps the connections.
  if (transfer.thrown) std::rethrow_exception(transfer.thrown);
  return std::move(transfer.response);
}

}  // namespace inferometer::remote
