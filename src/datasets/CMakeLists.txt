add_folder(LIBRARIES yaml-cpp)
