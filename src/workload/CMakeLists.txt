add_folder(USES core expr tokenizer schedule wire remote
           LIBRARIES JPEG::JPEG PNG::PNG PkgConfig::webp PkgConfig::zstd ZLIB::ZLIB simdjson::simdjson)
embed_file(azure_conv_trace "${PROJECT_SOURCE_DIR}/data/azure_conv_1000.csv")
embed_file(corpus "${PROJECT_SOURCE_DIR}/data/corpus.txt")
