add_folder(USES core expr tokenizer wire net remote workload LIBRARIES PkgConfig::xxhash)
