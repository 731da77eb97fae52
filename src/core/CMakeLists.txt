add_folder(LIBRARIES fmt::fmt Threads::Threads)
set_source_files_properties(version.cpp PROPERTIES COMPILE_DEFINITIONS INFEROMETER_VERSION="${PROJECT_VERSION}")
