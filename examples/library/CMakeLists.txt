# A project of its own, which uses an installed inferometer. See docs/reference/libraries.md.
cmake_minimum_required(VERSION 3.25)
project(constrain LANGUAGES CXX)

find_package(inferometer 0.1 REQUIRED)

add_executable(constrain constrain.cpp)
target_link_libraries(constrain PRIVATE inferometer::inferometer)
