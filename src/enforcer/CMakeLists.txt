add_folder(USES core tokenizer LIBRARIES PkgConfig::utf8proc PkgConfig::xxhash nlohmann_json::nlohmann_json)
