add_folder(USES core LIBRARIES nlohmann_json::nlohmann_json PkgConfig::utf8proc)

if(INFEROMETER_TESTS)
  foreach(driver chat_template_driver filter_driver jmespath_driver)
    add_executable(${driver} "${PROJECT_SOURCE_DIR}/tests/expr/${driver}.cpp")
    target_link_libraries(${driver} PRIVATE inferometer_expr)
  endforeach()
endif()
