# Outside the layers, and optional: only this program needs Arrow.
file(GLOB arrow_libraries "${INFEROMETER_PYARROW}/libarrow.so.*" "${INFEROMETER_PYARROW}/libparquet.so.*")
if(NOT arrow_libraries)
  message(WARNING "INFEROMETER_PYARROW (${INFEROMETER_PYARROW}) has no Arrow libraries, so Parquet is left out")
  return()
endif()
# A new release of the wheel renames the libraries.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${arrow_libraries})

add_executable(inferometer-parquet growing_file.cpp json_rows.cpp main.cpp)
target_include_directories(inferometer-parquet SYSTEM PRIVATE "${INFEROMETER_PYARROW}/include")
target_link_libraries(inferometer-parquet PRIVATE inferometer_json ${arrow_libraries})
# Arrow's macros use __COUNTER__, which Clang counts as an extension.
target_compile_options(inferometer-parquet PRIVATE -Wno-pedantic)
