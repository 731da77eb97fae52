add_folder(LIBRARIES PkgConfig::utf8proc)
