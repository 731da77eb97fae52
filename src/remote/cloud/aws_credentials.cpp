#include "remote/cloud/aws_credentials.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <optional>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "remote/cloud/exchange.hpp"
#include "remote/url.hpp"

namespace inferometer::remote {
namespace {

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

AwsCredentials from_json(const std::string& source, std::string_view json) {
  const Fields fields = json_fields(json).value_or(Fields{});
  return checked(
      source, {fields["AccessKeyId"], fields["SecretAccessKey"], fields["Token"] + fields["SessionToken"]});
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

std::string instance_address(const Fields& profile) {
  std::string url = first_variable({"AWS_EC2_METADATA_SERVICE_ENDPOINT"});
  if (url.empty()) url = profile["ec2_metadata_service_endpoint"];
  if (!url.empty()) return without_final_slash(url);
  std::string mode = first_variable({"AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE"});
  if (mode.empty()) mode = profile["ec2_metadata_service_endpoint_mode"];
  return equal_ignoring_case(mode, "ipv6") ? "http://[fd00:ec2::254]" : "http://169.254.169.254";
}

Found from_instance(const Fields& profile) {
  if (equal_ignoring_case(first_variable({"AWS_EC2_METADATA_DISABLED"}), "true")) return std::nullopt;
  const std::string base = instance_address(profile) + "/latest";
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
  request.url += percent_encode(trim(roles.body.substr(0, roles.body.find('\n'))), "+=,@");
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
AwsCredentials assume_role(const AwsSettings& settings, const Fields& role, const Found& caller) {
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
  Fields role;
  role.values = {{"web_identity_token_file", first_variable({"AWS_WEB_IDENTITY_TOKEN_FILE"})},
                 {"role_arn", first_variable({"AWS_ROLE_ARN"})},
                 {"role_session_name", first_variable({"AWS_ROLE_SESSION_NAME"})}};
  if (role["web_identity_token_file"].empty()) return std::nullopt;
  if (role["role_arn"].empty()) role.values["role_arn"] = settings.profile["role_arn"];
  if (role["role_arn"].empty()) throw Error{"AWS_WEB_IDENTITY_TOKEN_FILE is set, but AWS_ROLE_ARN is not"};
  return assume_role(settings, role, std::nullopt);
}

[[noreturn]] void refuse_sign_in(const std::string& name) {
  throw Error{fmt::format(R"(the AWS profile "{}" needs a sign-in, which only the AWS CLI can do)", name),
              R"x(run: eval "$(aws configure export-credentials --format env)")x"};
}

// What a profile has without assuming a role.
Found own_credentials(const std::string& name, const Fields& profile) {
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
  return equal_ignoring_case(source, "Ec2InstanceMetadata") ? from_instance(settings.profile) : std::nullopt;
}

AwsCredentials from_role(const AwsSettings& settings, const std::string& name, int depth) {
  const Fields& profile = settings.profiles.at(name);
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

AwsCredentials find_aws_credentials(const AwsSettings& settings) {
  const Fields& profile = settings.profile;
  const bool has_role =
      !profile["role_arn"].empty() &&
      !(profile["source_profile"] + profile["credential_source"] + profile["web_identity_token_file"])
           .empty();
  Found found = from_variables();
  if (!found && has_role) found = from_role(settings, settings.profile_name, 0);
  if (!found) found = from_web_identity(settings);
  if (!found) found = own_credentials(settings.profile_name, profile);
  if (!found) found = from_container();
  if (!found) found = from_instance(profile);
  if (found) return *found;
  throw Error{"found no AWS credentials",
              "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or give this machine a role"};
}

bool is_container_address(const std::string& url) {
  const std::string origin = origin_of(url);
  if (origin.starts_with("https://")) return true;
  std::string host = origin.substr(origin.rfind('/') + 1);
  host.resize(host.starts_with('[') ? host.find(']') + 1 : std::min(host.find(':'), host.size()));
  if (host.starts_with("127.")) return host.find_first_not_of("0123456789.") == std::string::npos;
  return host == "localhost" || host == "[::1]" || host == "169.254.170.2" || host == "169.254.170.23" ||
         host == "[fd00:ec2::23]";
}

}  // namespace inferometer::remote
