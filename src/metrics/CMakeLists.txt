add_folder(USES core expr scoring schedule LIBRARIES Boost::headers simdjson::simdjson)
