#pragma once

#include <string>
#include <string_view>

// A URL that is malformed, or neither http nor https, gives an empty result.
namespace inferometer::remote {

// Where a Location header leads from `base`.
std::string resolve_url(const std::string& base, const std::string& location);

// Scheme, host and any port but the default: safe to show, as it has no password or signature.
std::string origin_of(const std::string& url);

// Escapes all but letters, digits, "-._~" and the characters of `keep`.
std::string percent_encode(std::string_view text, std::string_view keep = {});

// A "%" without two hexadecimal digits stays as it is.
std::string percent_decode(std::string_view text);

}  // namespace inferometer::remote
