add_folder(LIBRARIES CURL::libcurl)
