#pragma once

#include <string>
#include <string_view>

namespace inferometer::config {

// The YAML in a file's bytes, as UTF-8 with LF line ends and each line at its own number. Takes UTF-16, a
// byte order mark, and a log of inference-perf's around the config.
std::string yaml_text(std::string_view bytes);

// Whether the text opens as a JSON object or array does.
bool looks_like_json(std::string_view text);

}  // namespace inferometer::config
