add_folder(USES core wire
           LIBRARIES CURL::libcurl OpenSSL::Crypto ZLIB::ZLIB nlohmann_json::nlohmann_json simdjson::simdjson)
target_include_directories(inferometer_remote SYSTEM PRIVATE "${PROTOZERO_INCLUDE_DIR}")

if(INFEROMETER_TESTS)
  add_executable(remote_driver "${PROJECT_SOURCE_DIR}/tests/remote/remote_driver.cpp")
  target_link_libraries(remote_driver PRIVATE inferometer_remote)
endif()
