# Each folder under src/ is one library. Its tests/<folder>/*_test.cpp files are one test program, and
# each tests/<folder>/*_fuzz.cpp is a libFuzzer target.

macro(add_layer)
  foreach(folder ${ARGN})
    if(EXISTS "${PROJECT_SOURCE_DIR}/src/${folder}/CMakeLists.txt")
      add_subdirectory(src/${folder})
    endif()
  endforeach()
  list(APPEND earlier_folders ${ARGN})
endmacro()

# add_folder(USES <folders> LIBRARIES <targets>) defines the library of the calling folder.
function(add_folder)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "" "USES;LIBRARIES")
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(inferometer_${folder} STATIC ${sources})
  precompile_if_large(inferometer_${folder})
  target_include_directories(inferometer_${folder} PUBLIC "${PROJECT_SOURCE_DIR}/src" "${PROJECT_SOURCE_DIR}/include")
  target_link_libraries(inferometer_${folder} PUBLIC ${arg_LIBRARIES})
  foreach(used ${arg_USES})
    if(NOT used IN_LIST earlier_folders)
      message(FATAL_ERROR "src/${folder} may not use src/${used}, which is not in an earlier layer")
    endif()
    target_link_libraries(inferometer_${folder} PUBLIC inferometer_${used})
  endforeach()
  if(INFEROMETER_TESTS)
    add_folder_tests(${folder})
  endif()
  if(INFEROMETER_FUZZERS)
    add_folder_fuzzers(${folder})
  endif()
endfunction()

function(add_folder_tests folder)
  file(GLOB_RECURSE tests CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/tests/${folder}/*_test.cpp")
  if(NOT tests)
    return()
  endif()
  add_executable(${folder}_test ${tests})
  target_include_directories(${folder}_test PRIVATE "${PROJECT_SOURCE_DIR}/tests")
  # Optimizing test macros doubles their build time and buys nothing.
  target_compile_options(${folder}_test PRIVATE -O0)
  precompile_for_test(${folder}_test)
  target_link_libraries(${folder}_test PRIVATE inferometer_${folder} GTest::gmock_main rapidcheck)
  add_test(NAME ${folder} COMMAND ${folder}_test --gtest_brief=1 WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  set_tests_properties(${folder} PROPERTIES ENVIRONMENT RC_PARAMS=seed=1 TIMEOUT 300)
endfunction()

function(add_folder_fuzzers folder)
  file(GLOB_RECURSE fuzzers CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/tests/${folder}/*_fuzz.cpp")
  foreach(source ${fuzzers})
    cmake_path(GET source STEM name)
    add_executable(${name} ${source})
    target_include_directories(${name} PRIVATE "${PROJECT_SOURCE_DIR}/tests")
    target_link_libraries(${name} PRIVATE inferometer_${folder})
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  endforeach()
endfunction()

# embed_file(<function> <file>) adds `std::string_view inferometer::embedded::<function>()`, which returns
# the file's bytes, to the calling folder's library. The code that uses it declares it.
function(embed_file function file)
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME folder)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${file}")
  file(READ "${file}" hex HEX)
  file(SIZE "${file}" size)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${hex}")
  set(source "${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp")
  file(CONFIGURE OUTPUT "${source}" CONTENT [[#include <string_view>
namespace inferometer::embedded {
std::string_view @function@() { return {"@bytes@", @size@}; }
}
]] @ONLY)
  target_sources(inferometer_${folder} PRIVATE "${source}")
  set_source_files_properties("${source}" PROPERTIES COMPILE_OPTIONS -Wno-overlength-strings)
endfunction()
