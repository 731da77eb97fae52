add_folder(LIBRARIES yaml-cpp)
# Runs once, before any request; optimizing its tables further only lengthens the build.
target_compile_options(inferometer_config PRIVATE -O1)
