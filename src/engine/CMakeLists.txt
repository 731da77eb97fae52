add_folder(USES core expr tokenizer conformance wire net remote workload metrics LIBRARIES PkgConfig::xxhash)
