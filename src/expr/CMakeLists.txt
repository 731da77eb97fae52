add_folder(LIBRARIES PkgConfig::utf8proc)
add_driver(chat_template_driver)
add_driver(filter_driver)
add_driver(jmespath_driver)
