add_folder(LIBRARIES Boost::headers)
