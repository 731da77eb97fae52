#pragma once

#include <string>
#include <string_view>

#include "remote/cloud/fields.hpp"
#include "remote/http.hpp"

namespace inferometer::remote {

// What the AWS variables and the shared files say.
struct AwsSettings {
  IniSections profiles;  // By name. The credentials file's keys replace the config file's.
  IniSections services;
  std::string profile_name;
  Fields profile;
  std::string region;
  TlsOptions tls;

  // The address that replaces AWS's own for "s3" or "sts"; empty for none.
  std::string endpoint(std::string_view service) const;
};

// `region` overrides the environment's unless it is empty.
AwsSettings read_aws_settings(const std::string& region);

// Whether it can be part of a host's name.
bool is_region_name(std::string_view name);

// Such as "s3.eu-west-1.amazonaws.com".
std::string aws_host(std::string_view service, std::string_view region);

}  // namespace inferometer::remote
