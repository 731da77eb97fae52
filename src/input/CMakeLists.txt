add_folder(LIBRARIES PkgConfig::zstd ZLIB::ZLIB)
embed_file(azure_conv_trace "${PROJECT_SOURCE_DIR}/data/azure_conv_1000.csv")
