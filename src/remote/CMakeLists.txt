add_folder(LIBRARIES CURL::libcurl OpenSSL::Crypto ZLIB::ZLIB pugixml::pugixml)
target_include_directories(inferometer_remote SYSTEM PRIVATE "${PROTOZERO_INCLUDE_DIR}")
add_driver(remote_driver)
