add_folder(USES core LIBRARIES PkgConfig::pcre2 PkgConfig::utf8proc simdjson::simdjson)
