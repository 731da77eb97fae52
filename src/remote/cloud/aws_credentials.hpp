#pragma once

#include <string>

#include "remote/cloud/aws_settings.hpp"
#include "remote/cloud/signing.hpp"

namespace inferometer::remote {

// From the first of: variables, the profile's role, web identity, the profile's keys or process, the
// container and the instance. Throws an Error if there are none, or if the source that is set up fails.
AwsCredentials find_aws_credentials(const AwsSettings& settings);

// Whether a container's token may go there: over TLS, to this machine, or to ECS's or EKS's own agent.
bool is_container_address(const std::string& url);

}  // namespace inferometer::remote
