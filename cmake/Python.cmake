# The Python package. The build lays it out in python/ as the wheel has it, so that it imports from a checkout.

set(python_package "${PROJECT_BINARY_DIR}/python/inferometer")

function(link_into_package original name)
  cmake_path(GET name PARENT_PATH folder)
  file(MAKE_DIRECTORY "${python_package}/${folder}")
  file(CREATE_LINK "${original}" "${python_package}/${name}" SYMBOLIC)
endfunction()

set(python_source "${PROJECT_SOURCE_DIR}/python/inferometer")
file(GLOB_RECURSE python_files RELATIVE "${python_source}" CONFIGURE_DEPENDS
     "${python_source}/*.py" "${python_source}/*.pyi" "${python_source}/py.typed")
foreach(name ${python_files})
  link_into_package("${python_source}/${name}" "${name}")
endforeach()
foreach(program inferometer inferometer-parquet)
  link_into_package("${PROJECT_BINARY_DIR}/${program}" "bin/${program}")
endforeach()

if(INFEROMETER_PYTHON)
  add_subdirectory(src/python)
endif()
