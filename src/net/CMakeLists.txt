add_folder(LIBRARIES Boost::headers OpenSSL::SSL PkgConfig::uring)
