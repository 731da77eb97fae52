add_folder(USES core LIBRARIES Boost::headers OpenSSL::SSL)
