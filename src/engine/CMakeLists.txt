add_folder(USES core tokenizer wire net remote workload LIBRARIES PkgConfig::xxhash)
