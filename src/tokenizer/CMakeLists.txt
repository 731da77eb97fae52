add_folder(USES core LIBRARIES nlohmann_json::nlohmann_json PkgConfig::pcre2 PkgConfig::utf8proc simdjson::simdjson)
