add_folder(LIBRARIES nlohmann_json::nlohmann_json PkgConfig::utf8proc)
add_driver(chat_template_driver)
add_driver(filter_driver)
add_driver(jmespath_driver)
