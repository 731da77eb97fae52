add_folder(USES core LIBRARIES nlohmann_json::nlohmann_json PkgConfig::utf8proc)

if(INFEROMETER_TESTS)
  add_executable(chat_template_driver "${PROJECT_SOURCE_DIR}/tests/expr/chat_template_driver.cpp")
  target_link_libraries(chat_template_driver PRIVATE inferometer_expr)
endif()
