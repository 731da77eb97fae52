add_folder(LIBRARIES PkgConfig::utf8proc PkgConfig::xxhash nlohmann_json::nlohmann_json)
add_driver(enforcer_driver)
