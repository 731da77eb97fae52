# CPack runs this on the installed files, to put them as Debian wants them.

cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH source)
file(READ "${source}/NOTICE" notice)
string(TIMESTAMP now "%a, %d %b %Y %H:%M:%S +0000" UTC)

foreach(component ${CPACK_COMPONENTS_ALL})
  string(TOUPPER "${component}" upper)
  set(package "${CPACK_DEBIAN_${upper}_PACKAGE_NAME}")
  set(share "${CPACK_TEMPORARY_DIRECTORY}/${component}/usr/share")
  set(doc "${share}/doc/${package}")

  file(WRITE "${doc}/copyright" "${notice}\nOn Debian, the Apache License is in /usr/share/common-licenses/Apache-2.0.\n")
  if(component STREQUAL parquet)
    file(APPEND "${doc}/copyright" "LICENSE.txt and NOTICE.txt, below, are those of Apache Arrow.\n")
  endif()
  # Slim images keep no other file of this folder.
  file(GLOB licences RELATIVE "${doc}" "${doc}/licenses/*" "${doc}/LICENSE.txt" "${doc}/NOTICE.txt")
  foreach(licence ${licences})
    file(READ "${doc}/${licence}" text)
    file(APPEND "${doc}/copyright" "\n===== ${licence} =====\n\n${text}")
  endforeach()
  file(WRITE "${doc}/changelog" "${package} (${CPACK_PACKAGE_VERSION}) unstable; urgency=medium\n\n"
             "  * Release ${CPACK_PACKAGE_VERSION}.\n\n -- ${CPACK_PACKAGE_CONTACT}  ${now}\n")
  file(GLOB manuals "${share}/man/man1/*.1")
  execute_process(COMMAND gzip -9nf "${doc}/changelog" ${manuals} COMMAND_ERROR_IS_FATAL ANY)
  if(EXISTS "${share}/zsh/site-functions")
    file(RENAME "${share}/zsh/site-functions" "${share}/zsh/vendor-completions")
  endif()
endforeach()
