add_folder(USES core LIBRARIES simdjson::simdjson PkgConfig::zstd)
