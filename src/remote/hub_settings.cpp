#include "remote/hub_settings.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/encodings.hpp"
#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/file.hpp"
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

}  // namespace inferometer::remote
