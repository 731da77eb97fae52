add_folder(LIBRARIES PkgConfig::utf8proc PkgConfig::xxhash)
add_driver(enforcer_driver)
