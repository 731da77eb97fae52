#include "remote/cloud/aws_account.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <optional>
#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "remote/cloud/exchange.hpp"
#include "url/url.hpp"

namespace inferometer::remote {
namespace {

IniSections read_shared_file(const char* variable, std::string_view name) {
  const std::string home = first_variable({"HOME"});
  std::string path = first_variable({variable});
  if (path.empty()) path = fmt::format("{}/.aws/{}", home, name);
  if (path.starts_with("~/")) path.replace(0, 1, home);
  return parse_ini(read_if_there(path), path);
}

// The config file writes [profile NAME], and the name may be in quotes.
std::string name_after(std::string_view kind, std::string_view heading) {
  if (!heading.starts_with(kind) || heading.find_first_of(" \t") != kind.size()) return {};
  const std::string_view name = trim(heading.substr(kind.size()));
  const bool quoted = name.size() > 2 && name.front() == name.back() && (name[0] == '"' || name[0] == '\'');
  return std::string{quoted ? name.substr(1, name.size() - 2) : name};
}

void read_shared_files(AwsSettings& settings) {
  for (const auto& [heading, fields] : read_shared_file("AWS_CONFIG_FILE", "config")) {
    const std::string profile = heading == "default" ? heading : name_after("profile", heading);
    if (!profile.empty()) settings.profiles[profile] = fields;
    if (const std::string name = name_after("services", heading); !name.empty())
      settings.services[name] = fields;
  }
  for (const auto& [name, fields] : read_shared_file("AWS_SHARED_CREDENTIALS_FILE", "credentials")) {
    for (const auto& [key, value] : fields.values) settings.profiles[name].values[key] = value;
  }
}

using Found = std::optional<AwsCredentials>;

AwsCredentials checked(const std::string& source, const AwsCredentials& found) {
  AwsCredentials credentials{std::string{trim(found.key_id)}, hidden(found.secret),
                             hidden(found.session_token)};
  if (credentials.key_id.empty() || credentials.secret.empty()) {
    throw Error{
        fmt::format("{} gave no {}", source, credentials.key_id.empty() ? "access key id" : "secret key")};
  }
  const auto is_stray = [](unsigned char c) { return c <= ' ' || c > '~' || c == '"' || c == '\''; };
  if (std::ranges::any_of(credentials.key_id, is_stray)) {
    throw Error{source + " gave an access key id with a quote, a space or a character outside ASCII",
                "write values bare, with no comment after them"};
  }
  log::debug("AWS credentials come from " + source);
  return credentials;
}

AwsCredentials from_json(const std::string& source, std::string_view text) {
  const json::Value reply = json_object(text);
  return checked(source, {text_of(reply["AccessKeyId"]), text_of(reply["SecretAccessKey"]),
                          text_of(reply["Token"]) + text_of(reply["SessionToken"])});
}

std::string body_of(const std::string& source, const HttpRequest& request) {
  HttpClient client;
  HttpResponse reply = send_patiently(client, request);
  if (!reply.ok()) throw Error{fmt::format("{} gave no credentials: {}", source, describe_refusal(reply))};
  return std::move(reply.body);
}

Found from_variables() {
  const std::string key_id = first_variable({"AWS_ACCESS_KEY_ID"});
  if (key_id.empty()) return std::nullopt;
  return checked("the environment", {key_id, first_variable({"AWS_SECRET_ACCESS_KEY"}),
                                     first_variable({"AWS_SESSION_TOKEN", "AWS_SECURITY_TOKEN"})});
}

Found from_container() {
  const std::string relative = first_variable({"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"});
  const std::string url = relative.empty() ? first_variable({"AWS_CONTAINER_CREDENTIALS_FULL_URI"})
                                           : "http://169.254.170.2" + relative;
  if (url.empty()) return std::nullopt;
  if (!is_container_address(url)) {
    throw Error{"the address of the container's credentials is neither https nor local",
                "check AWS_CONTAINER_CREDENTIALS_FULL_URI"};
  }
  const std::string file = first_variable({"AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"});
  const std::string token = hidden(file.empty() ? first_variable({"AWS_CONTAINER_AUTHORIZATION_TOKEN"})
                                                : read_credential_file(file));
  HttpRequest request = metadata_request(url, {});
  if (!token.empty()) request.headers.push_back({"Authorization", token});
  return from_json("the container's agent", body_of("the container's agent", request));
}

std::string instance_address(const AwsSettings& settings) {
  const std::string url =
      settings.setting({"AWS_EC2_METADATA_SERVICE_ENDPOINT"}, "ec2_metadata_service_endpoint");
  if (!url.empty()) return without_final_slash(url);
  const std::string mode =
      settings.setting({"AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE"}, "ec2_metadata_service_endpoint_mode");
  return equal_ignoring_case(mode, "ipv6") ? "http://[fd00:ec2::254]" : "http://169.254.169.254";
}

Found from_instance(const AwsSettings& settings) {
  if (equal_ignoring_case(first_variable({"AWS_EC2_METADATA_DISABLED"}), "true")) return std::nullopt;
  const std::string base = instance_address(settings) + "/latest";
  HttpClient client;
  HttpRequest ask = metadata_request(base + "/api/token", {{"x-aws-ec2-metadata-token-ttl-seconds", "300"}});
  ask.method = HttpRequest::Method::put;
  ask.timeout = 2s;  // With a hop limit of 1, the answer never reaches a container.
  const HttpResponse token = client.send(ask);
  if (token.failure == HttpFailure::unreachable) return std::nullopt;

  HttpRequest request = metadata_request(base + "/meta-data/iam/security-credentials/", {});
  if (token.ok()) request.headers.push_back({"x-aws-ec2-metadata-token", hidden(token.body)});
  const HttpResponse roles = client.send(request);
  if (!roles.ok()) return std::nullopt;
  request.url += percent_encoded(trim(roles.body.substr(0, roles.body.find('\n'))), "+=,@");
  return from_json("the instance's role", body_of("the instance's role", request));
}

AwsCredentials from_process(const std::string& command) {
  // NOLINTNEXTLINE(bugprone-command-processor): this key of the user's own profile is a command line.
  FILE* pipe = ::popen(command.c_str(), "re");
  std::string output(std::size_t{64} << 10U, '\0');
  if (pipe) output.resize(std::fread(output.data(), 1, output.size(), pipe));
  if (!pipe || ::pclose(pipe) != 0) throw Error{"the AWS profile's credential_process failed"};
  return from_json("the AWS profile's credential_process", output);
}

// `role` holds a profile's keys. Without a `caller`, its web identity token stands for one.
AwsCredentials assume_role(const AwsSettings& settings, const IniSection& role, const Found& caller) {
  const std::string session = role["role_session_name"];
  Parameters parameters{{"Action", caller ? "AssumeRole" : "AssumeRoleWithWebIdentity"},
                        {"Version", "2011-06-15"},
                        {"RoleArn", role["role_arn"]},
                        {"RoleSessionName", session.empty() ? "inferometer" : session}};
  if (!caller) parameters["WebIdentityToken"] = hidden(read_credential_file(role["web_identity_token_file"]));
  if (caller && !role["external_id"].empty()) parameters["ExternalId"] = role["external_id"];
  const std::string form = url_encoded(parameters);
  const std::string endpoint = settings.endpoint("sts");
  HttpRequest request{.method = HttpRequest::Method::post, .body = form, .use_proxy = true};
  request.url = (endpoint.empty() ? "https://" + aws_host("sts", settings.region) : endpoint) + '/';
  request.headers = {{"Content-Type", "application/x-www-form-urlencoded"}};
  request.tls = settings.tls;
  if (caller) sign_for_aws(request, *caller, settings.region, "sts", std::chrono::system_clock::now());
  const std::string source = "the role " + role["role_arn"];
  const std::string xml = body_of(source, request);
  return checked(source, {xml_text(xml, "AccessKeyId"), xml_text(xml, "SecretAccessKey"),
                          xml_text(xml, "SessionToken")});
}

Found from_web_identity(const AwsSettings& settings) {
  const IniSection role{{{"web_identity_token_file", first_variable({"AWS_WEB_IDENTITY_TOKEN_FILE"})},
                         {"role_arn", settings.setting({"AWS_ROLE_ARN"}, "role_arn")},
                         {"role_session_name", first_variable({"AWS_ROLE_SESSION_NAME"})}}};
  if (role["web_identity_token_file"].empty()) return std::nullopt;
  if (role["role_arn"].empty()) throw Error{"AWS_WEB_IDENTITY_TOKEN_FILE is set, but AWS_ROLE_ARN is not"};
  return assume_role(settings, role, std::nullopt);
}

[[noreturn]] void refuse_sign_in(const std::string& name) {
  throw Error{fmt::format(R"(the AWS profile "{}" needs a sign-in, which only the AWS CLI can do)", name),
              R"x(run: eval "$(aws configure export-credentials --format env)")x"};
}

// What a profile has without assuming a role.
Found own_credentials(const std::string& name, const IniSection& profile) {
  if (!profile["aws_access_key_id"].empty()) {
    return checked(
        fmt::format(R"(the AWS profile "{}")", name),
        {profile["aws_access_key_id"], profile["aws_secret_access_key"], profile["aws_session_token"]});
  }
  if (!profile["credential_process"].empty()) return from_process(profile["credential_process"]);
  if (!(profile["sso_session"] + profile["sso_start_url"] + profile["login_session"]).empty())
    refuse_sign_in(name);
  return std::nullopt;
}

Found from_named_source(const AwsSettings& settings, std::string_view source) {
  if (equal_ignoring_case(source, "Environment")) return from_variables();
  if (equal_ignoring_case(source, "EcsContainer")) return from_container();
  return equal_ignoring_case(source, "Ec2InstanceMetadata") ? from_instance(settings) : std::nullopt;
}

AwsCredentials from_role(const AwsSettings& settings, const std::string& name, int depth) {
  const IniSection& profile = settings.profiles.at(name);
  if (!profile["web_identity_token_file"].empty()) return assume_role(settings, profile, std::nullopt);
  if (!profile["mfa_serial"].empty()) refuse_sign_in(name);
  Found caller = from_named_source(settings, profile["credential_source"]);
  if (const auto source = settings.profiles.find(profile["source_profile"]);
      source != settings.profiles.end()) {
    caller = own_credentials(source->first, source->second);
    constexpr int longest_chain = 8;
    if (!caller && !source->second["role_arn"].empty() && depth < longest_chain) {
      caller = from_role(settings, source->first, depth + 1);
    }
  }
  if (!caller) {
    throw Error{fmt::format(R"(the AWS profile "{}" has a role, but no credentials to assume it with)", name),
                "check its source_profile or credential_source"};
  }
  return assume_role(settings, profile, caller);
}

}  // namespace

std::string AwsSettings::setting(std::initializer_list<const char*> variables, std::string_view key) const {
  const std::string value = first_variable(variables);
  return value.empty() ? profile[key] : value;
}

std::string AwsSettings::endpoint(std::string_view service) const {
  const std::string ignore =
      setting({"AWS_IGNORE_CONFIGURED_ENDPOINT_URLS"}, "ignore_configured_endpoint_urls");
  if (equal_ignoring_case(ignore, "true")) return {};
  std::string url =
      first_variable({service == "s3" ? "AWS_ENDPOINT_URL_S3" : "AWS_ENDPOINT_URL_STS", "AWS_ENDPOINT_URL"});
  if (const auto section = services.find(profile["services"]); url.empty() && section != services.end()) {
    url = section->second[fmt::format("{}.endpoint_url", service)];
  }
  return without_final_slash(url.empty() ? profile["endpoint_url"] : url);
}

AwsSettings read_aws_settings(const std::string& region) {
  AwsSettings settings;
  read_shared_files(settings);
  const std::string named = first_variable({"AWS_PROFILE", "AWS_DEFAULT_PROFILE"});
  settings.profile_name = named.empty() ? "default" : named;
  if (settings.profile_name != "default" && !settings.profiles.contains(named)) {
    throw Error{
        fmt::format(R"(the AWS profile "{}" is in neither the config nor the credentials file)", named),
        "check AWS_PROFILE; the config file writes it as [profile NAME]"};
  }
  settings.profile = settings.profiles[settings.profile_name];

  settings.region =
      region.empty() ? settings.setting({"AWS_REGION", "AWS_DEFAULT_REGION"}, "region") : region;
  if (settings.region.empty()) settings.region = "us-east-1";
  if (!is_region_name(settings.region)) {
    throw Error{fmt::format(R"("{}" is not the name of an AWS region)", excerpt(settings.region, 60)),
                "write one such as eu-west-1"};
  }
  settings.tls = {.ca_path = settings.setting({"AWS_CA_BUNDLE"}, "ca_bundle"), .trust_as_python = true};
  return settings;
}

bool is_region_name(std::string_view name) {
  return !name.empty() &&
         lower_case(name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") == std::string::npos;
}

std::string aws_host(std::string_view service, std::string_view region) {
  return fmt::format("{}.{}.amazonaws.com{}", service, region, region.starts_with("cn-") ? ".cn" : "");
}

AwsCredentials find_aws_credentials(const AwsSettings& settings) {
  const IniSection& profile = settings.profile;
  const bool has_role =
      !profile["role_arn"].empty() &&
      !(profile["source_profile"] + profile["credential_source"] + profile["web_identity_token_file"])
           .empty();
  Found found = from_variables();
  if (!found && has_role) found = from_role(settings, settings.profile_name, 0);
  if (!found) found = from_web_identity(settings);
  if (!found) found = own_credentials(settings.profile_name, profile);
  if (!found) found = from_container();
  if (!found) found = from_instance(settings);
  if (found) return *found;
  throw Error{"found no AWS credentials",
              "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or give this machine a role"};
}

bool is_container_address(const std::string& url) {
  const std::string origin = origin_of(url);
  if (origin.starts_with("https://")) return true;
  const std::string host = split_authority(split_url(origin).authority).host;
  if (host.starts_with("127.")) return host.find_first_not_of("0123456789.") == std::string::npos;
  return host == "localhost" || host == "::1" || host == "169.254.170.2" || host == "169.254.170.23" ||
         host == "fd00:ec2::23";
}

}  // namespace inferometer::remote
