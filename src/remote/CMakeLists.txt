add_folder(USES core LIBRARIES CURL::libcurl OpenSSL::Crypto nlohmann_json::nlohmann_json simdjson::simdjson)

if(INFEROMETER_TESTS)
  add_executable(remote_driver "${PROJECT_SOURCE_DIR}/tests/remote/remote_driver.cpp")
  target_link_libraries(remote_driver PRIVATE inferometer_remote)
endif()
