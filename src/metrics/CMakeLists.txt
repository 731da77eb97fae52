add_folder(USES core LIBRARIES simdjson::simdjson)
