#include "base/authorities.hpp"

#include <unistd.h>

#include <array>

namespace inferometer {

std::optional<std::string> authorities_in_place_of(const char* built_in) {
  if (built_in == nullptr || ::access(built_in, F_OK) == 0) return std::nullopt;
  constexpr std::array bundles{
      "/etc/ssl/certs/ca-certificates.crt",                 // Debian, Ubuntu, Arch
      "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  // Fedora, Red Hat, Amazon Linux
      "/etc/pki/tls/certs/ca-bundle.crt",                   // The same, by its older name
      "/etc/ssl/ca-bundle.pem",                             // SUSE
      "/etc/ssl/cert.pem",
  };
  for (const char* bundle : bundles) {
    if (::access(bundle, R_OK) == 0) return bundle;
  }
  return "";
}

}  // namespace inferometer
