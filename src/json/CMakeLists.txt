add_folder(LIBRARIES simdjson::simdjson)
