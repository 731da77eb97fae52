# Outside the layers, and optional: the module behind inferometer.enforcer.
#
# In nanobind's split mode, one module serves every Python from 3.10 on. The part of nanobind that depends on
# Python's version is a second module, which the package carries too, so that it needs no other to be installed.
find_package(nanobind 3.1 CONFIG REQUIRED PATHS "${nanobind_folder}/cmake" NO_DEFAULT_PATH)

set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${python_package}/enforcer")
nanobind_add_module(_native mask_buffer.cpp module.cpp
                    BACKEND_MODULE inferometer.enforcer._backend NOMINSIZE NB_SUPPRESS_WARNINGS)
set_target_properties(_native PROPERTIES UNITY_BUILD ON)
target_link_libraries(_native PRIVATE inferometer_enforcer)
# An engine's process may hold other builds of the same libraries.
target_link_options(_native PRIVATE LINKER:--exclude-libs,ALL)

# What follows is nanobind's own code.
set_directory_properties(PROPERTIES COMPILE_OPTIONS -w)
nanobind_add_backend(_nb_backend_v1 NOMINSIZE)

add_custom_target(python-module DEPENDS _native _nb_backend_v1)
