#pragma once

#include <filesystem>
#include <string>

#include "base/time.hpp"

namespace inferometer::remote {

struct HubSettings {
  std::string endpoint = "https://huggingface.co";
  std::filesystem::path cache;
  std::string token;  // Empty for none.
  bool offline = false;
  Duration metadata_timeout = 10s;
  Duration download_timeout = 10s;  // Without a byte.
};

// Reads the HF_* variables as huggingface_hub does. A `token` that is given comes before theirs.
HubSettings hub_settings_from_environment(const std::string& token = {});

}  // namespace inferometer::remote
