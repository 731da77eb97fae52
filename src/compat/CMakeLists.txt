add_folder(LIBRARIES PkgConfig::b2)
