add_folder(LIBRARIES PkgConfig::xxhash)
