add_folder(LIBRARIES JPEG::JPEG PNG::PNG PkgConfig::webp)
embed_file(corpus "${PROJECT_SOURCE_DIR}/data/corpus.txt")
