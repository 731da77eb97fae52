add_folder(LIBRARIES nlohmann_json::nlohmann_json PkgConfig::pcre2 PkgConfig::utf8proc)
