add_folder(LIBRARIES fmt::fmt Threads::Threads)
target_compile_definitions(inferometer_base PRIVATE INFEROMETER_VERSION="${PROJECT_VERSION}")
