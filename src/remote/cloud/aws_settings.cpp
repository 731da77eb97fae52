#include "remote/cloud/aws_settings.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "remote/cloud/exchange.hpp"

namespace inferometer::remote {
namespace {

IniSections read_shared_file(const char* variable, std::string_view name) {
  const std::string home = first_variable({"HOME"});
  std::string path = first_variable({variable});
  if (path.empty()) path = fmt::format("{}/.aws/{}", home, name);
  if (path.starts_with("~/")) path.replace(0, 1, home);
  std::error_code ignored;
  return std::filesystem::exists(path, ignored) ? parse_ini(read_credential_file(path), path) : IniSections{};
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

}  // namespace

std::string AwsSettings::endpoint(std::string_view service) const {
  std::string ignore = first_variable({"AWS_IGNORE_CONFIGURED_ENDPOINT_URLS"});
  if (ignore.empty()) ignore = profile["ignore_configured_endpoint_urls"];
  if (equal_ignoring_case(ignore, "true")) return {};
  std::string url =
      first_variable({service == "s3" ? "AWS_ENDPOINT_URL_S3" : "AWS_ENDPOINT_URL_STS", "AWS_ENDPOINT_URL"});
  if (const auto section = services.find(profile["services"]); url.empty() && section != services.end()) {
    url = section->second.under(service)["endpoint_url"];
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

  for (const std::string& candidate : {region, first_variable({"AWS_REGION", "AWS_DEFAULT_REGION"}),
                                       settings.profile["region"], std::string{"us-east-1"}}) {
    if (settings.region.empty()) settings.region = candidate;
  }
  if (!is_region_name(settings.region)) {
    throw Error{fmt::format(R"("{}" is not the name of an AWS region)", excerpt(settings.region, 60)),
                "write one such as eu-west-1"};
  }
  settings.tls = {.ca_path = first_variable({"AWS_CA_BUNDLE"}), .trust_as_python = true};
  if (settings.tls.ca_path.empty()) settings.tls.ca_path = settings.profile["ca_bundle"];
  return settings;
}

bool is_region_name(std::string_view name) {
  return !name.empty() &&
         lower_case(name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") == std::string::npos;
}

std::string aws_host(std::string_view service, std::string_view region) {
  return fmt::format("{}.{}.amazonaws.com{}", service, region, region.starts_with("cn-") ? ".cn" : "");
}

}  // namespace inferometer::remote
