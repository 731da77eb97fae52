add_folder(LIBRARIES PkgConfig::pcre2 PkgConfig::utf8proc)
target_include_directories(inferometer_tokenizer SYSTEM PRIVATE "${PROTOZERO_INCLUDE_DIR}")
add_driver(tokenizer_driver)
