add_folder(USES core expr tokenizer conformance wire net remote workload LIBRARIES PkgConfig::xxhash)
