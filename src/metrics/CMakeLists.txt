add_folder(USES core expr LIBRARIES simdjson::simdjson)
