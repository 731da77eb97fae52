cmake_minimum_required(VERSION 3.25)
# The program, the CMake package, the .deb and the wheel all take their version from here.
project(inferometer VERSION 0.1.0 LANGUAGES CXX)

option(INFEROMETER_TESTS "Build the unit tests" OFF)
option(INFEROMETER_FUZZERS "Build the fuzz targets (needs Clang)" OFF)
set(INFEROMETER_PYARROW "" CACHE PATH "The folder of an installed pyarrow wheel, to build inferometer-parquet with")
set(INFEROMETER_PYTHON "" CACHE FILEPATH "A Python that has nanobind, to build inferometer.enforcer with")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
# Designated initializers leave out the members that keep their defaults.
add_compile_options(-Wall -Wextra -Wpedantic -Wno-missing-field-initializers)
# GCC 12 reports these falsely inside std::string and std::optional.
add_compile_options("$<$<CXX_COMPILER_ID:GNU>:-Wno-restrict;-Wno-maybe-uninitialized>")
# And it takes a source that is compiled with its directory for a header.
add_compile_options("$<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>")
# Clang reports what GCC 12's own std::stable_sort uses.
add_compile_options("$<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>")

if(INFEROMETER_TESTS)
  enable_testing()
endif()

include(cmake/Dependencies.cmake)
include(cmake/Folders.cmake)

# A folder may use only folders of earlier layers.
add_layer(base)
add_layer(json url)
add_layer(model)
add_layer(expr tokenizer conformance scoring)
add_layer(config wire schedule enforcer)
add_layer(net remote records flags)
add_layer(input)
add_layer(metrics)
add_layer(prompts sim/model)
add_layer(traces)
add_layer(synthetic datasets)
add_layer(replay)
add_layer(sessions)
add_layer(workload)
add_layer(engine/control)
add_layer(engine/live engine/virtual report sim/server)
add_layer(shards)
add_layer(run)
add_layer(study console)
add_layer(compat)
add_layer(cli)
add_tests()

# The public library's folders, which others may link into a shared library such as a Python module.
set(public_folders inferometer_base inferometer_json inferometer_tokenizer inferometer_enforcer)
set_target_properties(${public_folders} PROPERTIES POSITION_INDEPENDENT_CODE ON)
foreach(target ${public_folders})
  # Or -fPIC would keep GCC from inlining their functions into each other.
  target_compile_options(${target} PRIVATE -fno-semantic-interposition)
endforeach()

add_executable(inferometer src/main.cpp)
target_link_libraries(inferometer PRIVATE inferometer_cli)

if(INFEROMETER_TESTS)
  add_executable(canned-server EXCLUDE_FROM_ALL bench/canned_server.cpp)
endif()

if(INFEROMETER_PYARROW)
  add_subdirectory(src/parquet)
endif()

include(cmake/Python.cmake)
include(cmake/Install.cmake)
include(cmake/Debian.cmake)
