# Each folder of a layer is one library, and links the folders that its files include.
#
# The files of a directory compile as one unit, which takes a third of the time, as the library headers and
# their templates are worked through once. So their private names must differ.

function(compile_by_directory target)
  get_target_property(sources ${target} SOURCES)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  foreach(source ${sources})
    cmake_path(GET source PARENT_PATH directory)
    cmake_path(GET directory FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# link_included(<target> <scope> <files>...) links the libraries, of those defined so far, that the files include.
function(link_included target scope)
  foreach(path ${ARGN})
    file(STRINGS "${path}" lines REGEX "^#include ")
    string(APPEND includes "${lines}")
  endforeach()
  string(REGEX REPLACE "inferometer/([a-z]+)\\.hpp" "\\1/" includes "${includes}")
  string(REPLACE "<simdjson" "\"json/" includes "${includes}")
  foreach(folder ${earlier_folders})
    if(includes MATCHES "\"${folder}/")
      string(MAKE_C_IDENTIFIER "inferometer_${folder}" library)
      target_link_libraries(${target} ${scope} ${library})
    endif()
  endforeach()
endfunction()

macro(add_layer)
  foreach(folder ${ARGN})
    string(MAKE_C_IDENTIFIER "inferometer_${folder}" folder_library)
    add_subdirectory(src/${folder})
  endforeach()
  list(APPEND earlier_folders ${ARGN})
endmacro()

# add_folder(LIBRARIES <targets>) defines the library of the calling folder.
function(add_folder)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "" LIBRARIES)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  file(GLOB_RECURSE headers *.hpp)
  add_library(${folder_library} STATIC ${sources})
  compile_by_directory(${folder_library})
  target_include_directories(${folder_library} PUBLIC "${PROJECT_SOURCE_DIR}/src" "${PROJECT_SOURCE_DIR}/include")
  target_link_libraries(${folder_library} PUBLIC ${arg_LIBRARIES})
  link_included(${folder_library} PUBLIC ${sources} ${headers})
endfunction()

function(add_test_program name)
  add_executable(${name} ${ARGN})
  target_include_directories(${name} PRIVATE "${PROJECT_SOURCE_DIR}/tests")
  file(GLOB_RECURSE headers "${PROJECT_SOURCE_DIR}/tests/${folder}/*.hpp")
  link_included(${name} PRIVATE ${ARGN} ${headers})
endfunction()

# add_driver(<name>) builds tests/<folder>/<name>.cpp, through which end-to-end tests reach the calling folder.
function(add_driver name)
  if(INFEROMETER_TESTS)
    list(APPEND earlier_folders ${folder})
    add_test_program(${name} "${PROJECT_SOURCE_DIR}/tests/${folder}/${name}.cpp")
  endif()
endfunction()

# The *_test.cpp files under each folder of tests/ are one program, and each *_fuzz.cpp is a libFuzzer target.
function(add_tests)
  file(GLOB folders RELATIVE "${PROJECT_SOURCE_DIR}/tests" CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/tests/*")
  foreach(folder ${folders})
    file(GLOB_RECURSE tests CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/tests/${folder}/*_test.cpp")
    if(INFEROMETER_TESTS AND tests)
      add_test_program(${folder}_test ${tests})
      compile_by_directory(${folder}_test)
      # Optimizing test macros doubles their build time and buys nothing.
      target_compile_options(${folder}_test PRIVATE -O0)
      target_link_libraries(${folder}_test PRIVATE GTest::gmock_main rapidcheck)
      add_test(NAME ${folder} COMMAND ${folder}_test --gtest_brief=1 WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
      set_tests_properties(${folder} PROPERTIES ENVIRONMENT RC_PARAMS=seed=1 TIMEOUT 300)
      list(APPEND programs ${folder}_test)
    endif()
    file(GLOB_RECURSE fuzzers CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/tests/${folder}/*_fuzz.cpp")
    foreach(source ${fuzzers})
      cmake_path(GET source STEM name)
      if(INFEROMETER_FUZZERS)
        add_test_program(${name} ${source})
        target_link_options(${name} PRIVATE -fsanitize=fuzzer)
      endif()
    endforeach()
  endforeach()
  add_custom_target(unit-tests DEPENDS ${programs})
endfunction()

# embed_file(<function> <file>) adds `std::string_view inferometer::embedded::<function>()`, which returns
# the file's bytes, to the calling folder's library. The code that uses it declares it.
function(embed_file function file)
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
  target_sources(${folder_library} PRIVATE "${source}")
  set_source_files_properties("${source}" PROPERTIES COMPILE_OPTIONS -Wno-overlength-strings)
endfunction()
