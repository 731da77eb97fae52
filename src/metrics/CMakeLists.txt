add_folder(USES core expr LIBRARIES Boost::headers simdjson::simdjson)
