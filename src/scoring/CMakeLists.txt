add_folder(LIBRARIES nlohmann_json::nlohmann_json PkgConfig::utf8proc)
