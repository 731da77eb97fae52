add_folder(USES core expr tokenizer conformance wire net remote records workload metrics LIBRARIES PkgConfig::xxhash)
