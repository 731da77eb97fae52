add_folder(USES core expr tokenizer conformance scoring schedule wire remote
           LIBRARIES JPEG::JPEG PNG::PNG PkgConfig::webp PkgConfig::zstd ZLIB::ZLIB simdjson::simdjson yaml-cpp)
embed_file(azure_conv_trace "${PROJECT_SOURCE_DIR}/data/azure_conv_1000.csv")
embed_file(corpus "${PROJECT_SOURCE_DIR}/data/corpus.txt")

if(INFEROMETER_TESTS)
  add_executable(bytes_driver "${PROJECT_SOURCE_DIR}/tests/workload/bytes_driver.cpp")
  target_link_libraries(bytes_driver PRIVATE inferometer_workload)
endif()
