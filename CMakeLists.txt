cmake_minimum_required(VERSION 3.25)
project(inferometer VERSION 0.1.0 LANGUAGES CXX)

option(INFEROMETER_TESTS "Build the unit tests" OFF)
option(INFEROMETER_FUZZERS "Build the fuzz targets (needs Clang)" OFF)
set(INFEROMETER_PYARROW "" CACHE PATH "The folder of an installed pyarrow wheel, to build inferometer-parquet with")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
# Designated initializers leave out the members that keep their defaults.
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers)
# GCC 12 reports these falsely inside std::string and std::optional.
add_compile_options("$<$<CXX_COMPILER_ID:GNU>:-Wno-restrict;-Wno-maybe-uninitialized>")
# Clang reports what GCC 12's own std::stable_sort uses.
add_compile_options("$<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>")

find_package(Boost 1.81 CONFIG REQUIRED)
find_package(CLI11 REQUIRED)
find_package(CURL REQUIRED)
find_package(JPEG REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(PNG REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(simdjson REQUIRED)
find_package(yaml-cpp REQUIRED)
pkg_check_modules(pcre2 REQUIRED IMPORTED_TARGET libpcre2-8)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)
pkg_check_modules(webp REQUIRED IMPORTED_TARGET libwebp)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)

if(INFEROMETER_TESTS)
  enable_testing()
  find_package(GTest REQUIRED)
  find_package(rapidcheck REQUIRED)
endif()

include(cmake/Folders.cmake)

# A folder may use only folders of earlier layers.
add_layer(core)
add_layer(expr tokenizer conformance)
add_layer(config wire schedule enforcer)
add_layer(net remote records)
add_layer(workload metrics)
add_layer(report sim)
add_layer(engine)
add_layer(cli)

add_executable(inferometer src/main.cpp)
target_link_libraries(inferometer PRIVATE inferometer_cli)

if(INFEROMETER_PYARROW)
  add_subdirectory(src/parquet)
endif()
