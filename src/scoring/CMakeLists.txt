add_folder(USES core LIBRARIES nlohmann_json::nlohmann_json PkgConfig::utf8proc)
