#pragma once

#include <string>
#include <string_view>

#include "remote/cloud/signing.hpp"
#include "remote/documents.hpp"
#include "remote/http.hpp"

namespace inferometer::remote {

// What the AWS variables and the shared files say.
struct AwsSettings {
  IniSections profiles;  // By name. The credentials file's keys replace the config file's.
  IniSections services;
  std::string profile_name;
  IniSection profile;
  std::string region;
  TlsOptions tls;

  // The first of these variables that is set, or else the profile's `key`.
  std::string setting(std::initializer_list<const char*> variables, std::string_view key) const;
  // The address that replaces AWS's own for "s3" or "sts"; empty for none.
  std::string endpoint(std::string_view service) const;
};

// `region` overrides the environment's unless it is empty.
AwsSettings read_aws_settings(const std::string& region);

// Whether it can be part of a host's name.
bool is_region_name(std::string_view name);

// Such as "s3.eu-west-1.amazonaws.com".
std::string aws_host(std::string_view service, std::string_view region);

// From the first of: variables, the profile's role, web identity, the profile's keys or process, the
// container and the instance. Throws an Error if there are none, or if the source that is set up fails.
AwsCredentials find_aws_credentials(const AwsSettings& settings);

// Whether a container's token may go there: over TLS, to this machine, or to ECS's or EKS's own agent.
bool is_container_address(const std::string& url);

}  // namespace inferometer::remote
