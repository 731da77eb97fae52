# What `cmake --install` copies, in three components: program, library and parquet.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(program_dir "${CMAKE_INSTALL_BINDIR}")
set(share_dir "${CMAKE_INSTALL_DATADIR}")
set(doc_dir "${CMAKE_INSTALL_DOCDIR}")
set(licence_dir "${doc_dir}/licenses")
set(private_dir "${CMAKE_INSTALL_LIBDIR}/inferometer")
if(SKBUILD)
  # The prefix is site-packages.
  set(program_dir inferometer/bin)
  set(share_dir "${SKBUILD_DATA_DIR}/share")
  set(doc_dir "${share_dir}/doc/inferometer")
  set(licence_dir "${SKBUILD_METADATA_DIR}/licenses")
endif()

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME program)
install(TARGETS inferometer DESTINATION "${program_dir}")
install(FILES README.md CHANGELOG.md CONTRIBUTING.md SECURITY.md LICENSE NOTICE DESTINATION "${doc_dir}")
install(FILES data/README.md DESTINATION "${doc_dir}/data")
install(DIRECTORY docs examples DESTINATION "${doc_dir}" PATTERN __pycache__ EXCLUDE)
install(FILES src/cli/help/completion.bash DESTINATION "${share_dir}/bash-completion/completions" RENAME inferometer)
install(FILES src/cli/help/completion.fish DESTINATION "${share_dir}/fish/vendor_completions.d" RENAME inferometer.fish)
install(FILES src/cli/help/completion.zsh DESTINATION "${share_dir}/zsh/site-functions" RENAME _inferometer)
install(CODE "execute_process(COMMAND [[$<TARGET_FILE:inferometer>]] man
              OUTPUT_FILE [[${PROJECT_BINARY_DIR}/inferometer.1]] COMMAND_ERROR_IS_FATAL ANY)")
install(FILES "${PROJECT_BINARY_DIR}/inferometer.1" DESTINATION "${share_dir}/man/man1")

# The libraries of which code is compiled into the program. NOTICE credits them on any system.
foreach(package libfmt-dev libjs-chart.js libprotozero-dev libsimdjson-dev libvalijson-dev
                nlohmann-json3-dev)
  file(REAL_PATH "/usr/share/doc/${package}/copyright" licence)
  install(FILES "${licence}" DESTINATION "${licence_dir}" RENAME "${package}.txt" OPTIONAL)
endforeach()

if(SKBUILD AND TARGET python-module)
  install(TARGETS _native _nb_backend_v1 DESTINATION inferometer/enforcer)
  file(GLOB nanobind_licence "${nanobind_folder}-*.dist-info/licenses/LICENSE")
  install(FILES "${nanobind_licence}" DESTINATION "${licence_dir}" RENAME nanobind.txt)
  # Its licence is the comment that heads the file.
  file(READ "${nanobind_folder}/ext/robin_map/include/tsl/robin_map.h" robin_map)
  string(REGEX REPLACE "#ifndef.*" "" robin_map "${robin_map}")
  file(WRITE "${PROJECT_BINARY_DIR}/robin-map.txt" "${robin_map}")
  install(FILES "${PROJECT_BINARY_DIR}/robin-map.txt" DESTINATION "${licence_dir}")
endif()

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME library)
set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/inferometer")
configure_package_config_file(cmake/inferometer-config.cmake.in inferometer-config.cmake
                              INSTALL_DESTINATION "${package_dir}" PATH_VARS CMAKE_INSTALL_INCLUDEDIR private_dir)
write_basic_package_version_file(inferometer-config-version.cmake COMPATIBILITY SameMajorVersion)
install(TARGETS ${public_folders} DESTINATION "${private_dir}")
install(DIRECTORY include/inferometer TYPE INCLUDE)
install(FILES "${PROJECT_BINARY_DIR}/inferometer-config.cmake" "${PROJECT_BINARY_DIR}/inferometer-config-version.cmake"
        DESTINATION "${package_dir}")

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME parquet)
if(TARGET inferometer-parquet)
  # Optional, since `./dev build` leaves it out.
  install(TARGETS inferometer-parquet DESTINATION "${program_dir}" OPTIONAL)
  if(SKBUILD)
    set(arrow_dir ../../pyarrow)
  else()
    file(RELATIVE_PATH arrow_dir "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}/inferometer")
    get_directory_property(arrow_libraries DIRECTORY src/parquet DEFINITION arrow_libraries)
    file(GLOB_RECURSE arrow_licences "${INFEROMETER_PYARROW}-*.dist-info/LICENSE.txt"
         "${INFEROMETER_PYARROW}-*.dist-info/NOTICE.txt")
    install(FILES ${arrow_libraries} DESTINATION "${private_dir}")
    install(FILES ${arrow_licences} DESTINATION "${doc_dir}-parquet")
  endif()
  set_target_properties(inferometer-parquet PROPERTIES INSTALL_RPATH "$ORIGIN/${arrow_dir}")
endif()
