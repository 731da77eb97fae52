add_folder(LIBRARIES nlohmann_json::nlohmann_json PkgConfig::pcre2)
target_include_directories(inferometer_conformance SYSTEM PRIVATE "${VALIJSON_INCLUDE_DIR}")
# Without this, valijson aborts where it would throw.
target_compile_definitions(inferometer_conformance PRIVATE VALIJSON_USE_EXCEPTIONS=1)
# Never on the timed path, and valijson's templates are slow to optimize.
target_compile_options(inferometer_conformance PRIVATE -O1)
add_driver(conformance_driver)
