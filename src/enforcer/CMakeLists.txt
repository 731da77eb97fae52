add_folder(USES core tokenizer LIBRARIES PkgConfig::utf8proc PkgConfig::xxhash nlohmann_json::nlohmann_json)

if(INFEROMETER_TESTS)
  add_executable(enforcer_driver "${PROJECT_SOURCE_DIR}/tests/enforcer/enforcer_driver.cpp")
  target_include_directories(enforcer_driver PRIVATE "${PROJECT_SOURCE_DIR}/tests")
  target_link_libraries(enforcer_driver PRIVATE inferometer_enforcer)
endif()
