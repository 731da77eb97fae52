add_folder(LIBRARIES PkgConfig::zstd)
