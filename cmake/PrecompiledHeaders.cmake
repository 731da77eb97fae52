# Parsing the same library headers takes about a quarter of a plain build. Precompiling them can hide a missing
# #include, which then shows in a Clang build such as `./dev sanitize`.

# Clang's precompiled headers name their checkout, so ccache could not share them.
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  set(CMAKE_DISABLE_PRECOMPILE_HEADERS ON)
endif()

set(common_headers <algorithm> <chrono> <cstring> <filesystem> <functional> <map> <memory> <mutex> <optional>
                   <span> <string> <unordered_map> <vector> <fmt/core.h>)
# Lets ccache see which precompiled header an object used.
set(precompiled_options "$<$<CXX_COMPILER_ID:GNU>:-fpch-preprocess>")

# Precompiling costs seconds of its own, which only a large folder earns back.
function(precompile_if_large target)
  get_target_property(sources ${target} SOURCES)
  list(LENGTH sources count)
  if(count GREATER_EQUAL 25)
    target_precompile_headers(${target} PRIVATE ${common_headers})
    target_compile_options(${target} PRIVATE ${precompiled_options})
  endif()
endfunction()

# All test programs share the header of the first, whose folder is core and so defines the fewest macros.
function(precompile_for_test target)
  if(target STREQUAL core_test)
    target_precompile_headers(${target} PRIVATE ${common_headers} <gmock/gmock.h> <rapidcheck.h>)
  else()
    target_precompile_headers(${target} REUSE_FROM core_test)
  endif()
  target_compile_options(${target} PRIVATE ${precompiled_options})
endfunction()
