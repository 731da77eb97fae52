#include "remote/cloud/google_account.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "base/base64.hpp"
#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/json_text.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "remote/cloud/signing.hpp"

namespace inferometer::remote {
namespace {

constexpr auto scope = "https://www.googleapis.com/auth/cloud-platform";

std::string gcloud_folder() {
  const std::string folder = first_variable({"CLOUDSDK_CONFIG"});
  return folder.empty() ? first_variable({"HOME"}) + "/.config/gcloud" : folder;
}

std::string gcloud_project() {
  std::string name = first_variable({"CLOUDSDK_ACTIVE_CONFIG_NAME"});
  if (name.empty()) name = trim(read_if_there(gcloud_folder() + "/active_config"));
  const std::string path =
      fmt::format("{}/configurations/config_{}", gcloud_folder(), name.empty() ? "default" : name);
  return parse_ini(read_if_there(path), path)["core"]["project"];
}

HttpResponse ask_metadata_server(std::string_view path) {
  const std::string host = first_variable({"GCE_METADATA_HOST", "GCE_METADATA_ROOT"});
  HttpClient client;
  // Patiently, as a new pod's metadata server takes a moment to know it.
  return send_patiently(client,
                        metadata_request(fmt::format("http://{}/computeMetadata/v1/{}",
                                                     host.empty() ? "metadata.google.internal" : host, path),
                                         {{"Metadata-Flavor", "Google"}}));
}

std::string token_in(const HttpResponse& reply) {
  const json::Value answer = json_object(reply.ok() ? reply.body : "");
  return hidden(text_of(answer["access_token"]) + text_of(answer["accessToken"]));
}

std::string token_of_machine() {
  const HttpResponse reply = ask_metadata_server("instance/service-accounts/default/token");
  if (std::string token = token_in(reply); !token.empty()) return token;
  throw Error{"found no Google credentials: there is no file of them, and the metadata server gave none: " +
                  (reply.ok() ? "its reply has no token" : describe_refusal(reply)),
              "set GOOGLE_APPLICATION_CREDENTIALS, or run: gcloud auth application-default login"};
}

// Turns a credentials file into an access token.
class TokenExchange {
 public:
  TokenExchange(std::string path, json::Value file) : path_{std::move(path)}, file_{std::move(file)} {}

  std::string token() const {
    const std::string type = needed("type");
    log::debug(fmt::format("Google credentials come from {} ({})", path_, type));
    if (type == "service_account") return of_service_account();
    if (type == "authorized_user") return of_user();
    if (type == "external_account") return impersonate(of_external_account());
    if (type == "impersonated_service_account") {
      needed("service_account_impersonation_url");
      return impersonate(TokenExchange{path_, file_["source_credentials"]}.token());
    }
    refuse(fmt::format(R"(credentials of type "{}" are not supported)", excerpt(type, 60)),
           "use service_account, authorized_user, external_account or impersonated_service_account");
  }

 private:
  [[noreturn]] void refuse(std::string problem, std::string hint = {}) const {
    throw Error{Diagnostic{path_, 0, std::move(problem), std::move(hint)}};
  }

  std::string needed(std::string_view key) const {
    if (text_of(file_[key]).empty()) refuse(fmt::format(R"(these Google credentials have no "{}")", key));
    return text_of(file_[key]);
  }

  std::string token_url() const {
    std::string url = text_of(file_["token_uri"]);
    if (url.empty()) url = first_variable({"CLOUDSDK_AUTH_TOKEN_HOST"});
    return url.empty() ? "https://oauth2.googleapis.com/token" : url;
  }

  static HttpResponse send(HttpRequest request) {
    request.use_proxy = true;
    request.tls.trust_as_python = true;
    HttpClient client;
    return send_patiently(client, request);
  }

  // libcurl labels the body as a form unless a header says otherwise.
  std::string post(const std::string& url, std::string_view body, std::vector<Header> headers = {}) const {
    const HttpResponse reply =
        send({.method = HttpRequest::Method::post, .url = url, .headers = std::move(headers), .body = body});
    if (std::string token = token_in(reply); !token.empty()) return token;
    refuse("these Google credentials got no token: " +
           (reply.ok() ? "the reply has none" : describe_refusal(reply)));
  }

  std::string of_service_account() const {
    const auto time = std::chrono::system_clock::to_time_t(std::chrono::system_clock::now());
    const std::string key_id = text_of(file_["private_key_id"]);
    const std::string header = fmt::format(R"({{"alg":"RS256","typ":"JWT"{}}})",
                                           key_id.empty() ? "" : R"(,"kid":)" + json_string(key_id));
    // The audience stays Google's public address when the token comes through a private one.
    const std::string claims = fmt::format(
        R"({{"iss":{},"scope":"{}","aud":"https://oauth2.googleapis.com/token","iat":{},"exp":{}}})",
        json_string(needed("client_email")), scope, time, time + 3600);
    const std::optional<std::string> jwt = signed_jwt(header, claims, needed("private_key"));
    if (!jwt) refuse(R"("private_key" is not an RSA key in PEM)", "download the key file again");
    return post(token_url(), url_encoded({{"grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer"},
                                          {"assertion", hidden(*jwt)}}));
  }

  std::string of_user() const {
    return post(token_url(), url_encoded({{"grant_type", "refresh_token"},
                                          {"client_id", needed("client_id")},
                                          {"client_secret", hidden(needed("client_secret"))},
                                          {"refresh_token", hidden(needed("refresh_token"))}}));
  }

  // What the other identity provider issued.
  std::string subject_token() const {
    const json::Value& source = file_["credential_source"];
    const std::string file = text_of(source["file"]);
    HttpRequest request{.url = text_of(source["url"])};
    std::string text;
    if (!text_of(source["environment_id"]).empty() || (file + request.url).empty()) {
      refuse(R"(only a "credential_source" that is a file or a URL is supported)",
             "AWS, executable and certificate sources are not");
    } else if (!file.empty()) {
      text = read_credential_file(file);
    } else {
      for (const json::Value& header : source["headers"].children) {
        if (header.is_text()) request.headers.push_back({header.key, header.text});
      }
      const HttpResponse reply = send(request);
      if (!reply.ok()) refuse(R"(the "credential_source" gave no token: )" + describe_refusal(reply));
      text = reply.body;
    }
    if (const json::Value& format = source["format"]; format["type"].text == "json")
      text = text_of(json_object(text)[format["subject_token_field_name"].text]);
    if (trim(text).empty()) refuse(R"(the "credential_source" holds no token)");
    return hidden(text);
  }

  std::string of_external_account() const {
    Parameters form{{"grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"},
                    {"requested_token_type", "urn:ietf:params:oauth:token-type:access_token"},
                    {"scope", scope}};
    for (const char* key : {"audience", "subject_token_type"}) form[key] = needed(key);
    form["subject_token"] = subject_token();
    std::vector<Header> headers;
    if (!text_of(file_["client_id"]).empty()) {
      const std::string login = text_of(file_["client_id"]) + ':' + hidden(text_of(file_["client_secret"]));
      headers.push_back({"Authorization", "Basic " + hidden(base64(login))});
    } else if (const std::string payer = text_of(file_["workforce_pool_user_project"]); !payer.empty()) {
      form["options"] = fmt::format(R"({{"userProject":{}}})", json_string(payer));
    }
    return post(needed("token_url"), url_encoded(form), std::move(headers));
  }

  std::string impersonate(const std::string& token) const {
    const std::string url = text_of(file_["service_account_impersonation_url"]);
    if (url.empty()) return token;
    const json::Value& delegates = file_["delegates"];
    return post(url,
                fmt::format(R"({{"scope":["{}"],"delegates":{}}})", scope,
                            delegates.is_list() ? delegates.compact() : "[]"),
                {{"Authorization", "Bearer " + token}, {"Content-Type", "application/json"}});
  }

  std::string path_;
  json::Value file_;
};

}  // namespace

GoogleAccount::GoogleAccount() : path_{first_variable({"GOOGLE_APPLICATION_CREDENTIALS"})} {
  const std::string usual = gcloud_folder() + "/application_default_credentials.json";
  if (std::error_code ignored; path_.empty() && std::filesystem::exists(usual, ignored)) path_ = usual;
  if (path_.empty()) return;
  if (trim(path_).starts_with('{')) {
    throw Error{"GOOGLE_APPLICATION_CREDENTIALS holds JSON",
                "save that in a file, and set it to the file's path"};
  }
  file_ = json_object(read_credential_file(path_));
  if (!file_.is_set()) throw Error{Diagnostic{path_, 0, "these Google credentials are not a JSON object"}};
}

std::vector<Header> GoogleAccount::headers() {
  const std::string& token =
      token_.get([&] { return path_.empty() ? token_of_machine() : TokenExchange{path_, file_}.token(); });
  std::vector<Header> headers{{"Authorization", "Bearer " + token}};
  std::string payer = first_variable({"GOOGLE_CLOUD_QUOTA_PROJECT"});
  if (payer.empty()) payer = text_of(file_["quota_project_id"]);
  if (!payer.empty()) headers.push_back({"x-goog-user-project", payer});
  return headers;
}

std::string GoogleAccount::project() const {
  std::string name = first_variable({"GOOGLE_CLOUD_PROJECT", "GCLOUD_PROJECT"});
  if (name.empty()) name = text_of(file_["project_id"]);
  if (name.empty() && path_.empty()) {
    if (const HttpResponse reply = ask_metadata_server("project/project-id"); reply.ok())
      name = trim(reply.body);
  }
  if (name.empty()) name = first_variable({"CLOUDSDK_CORE_PROJECT"});
  if (name.empty()) name = gcloud_project();
  if (name.empty()) name = text_of(file_["quota_project_id"]);
  if (name.empty()) throw Error{"cannot tell which Google Cloud project to use", "set GOOGLE_CLOUD_PROJECT"};
  return name;
}

}  // namespace inferometer::remote
