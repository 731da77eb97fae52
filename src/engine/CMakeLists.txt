add_folder(USES core tokenizer wire net workload LIBRARIES PkgConfig::xxhash)
