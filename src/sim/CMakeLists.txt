add_folder(USES core expr tokenizer net LIBRARIES simdjson::simdjson PkgConfig::xxhash)
