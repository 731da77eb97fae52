# `cpack` makes a .deb of each component of Install.cmake.

set(CPACK_GENERATOR DEB)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_PACKAGE_CONTACT "The inferometer maintainers <maintainers@inferometer.invalid>"
    CACHE STRING "The Maintainer field of the Debian packages")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "benchmark for LLM inference servers")
set(CPACK_PRE_BUILD_SCRIPTS "${PROJECT_SOURCE_DIR}/cmake/DebianLayout.cmake")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)

set(CPACK_DEBIAN_PROGRAM_PACKAGE_NAME inferometer)
set(CPACK_DEBIAN_PROGRAM_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PROGRAM_PACKAGE_DEPENDS ca-certificates)
set(CPACK_DEBIAN_PROGRAM_PACKAGE_RECOMMENDS inferometer-parquet)
set(CPACK_DEBIAN_PROGRAM_PACKAGE_SUGGESTS "ffmpeg, gnuplot-nox")
set(CPACK_DEBIAN_PROGRAM_DESCRIPTION "Measures vLLM, SGLang, TGI, llama.cpp and any OpenAI-style endpoint, and says
when its numbers cannot be trusted. It has a simulated server of its own.")

set(CPACK_DEBIAN_LIBRARY_PACKAGE_NAME libinferometer-dev)
set(CPACK_DEBIAN_LIBRARY_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_LIBRARY_PACKAGE_DEPENDS
    "libfmt-dev, libpcre2-dev, libsimdjson-dev, libutf8proc-dev, libxxhash-dev, pkgconf | pkg-config")
set(CPACK_DEBIAN_LIBRARY_DESCRIPTION "This package has its tokenizer and format enforcer as a static C++ library,
with headers and a CMake package.")

set(CPACK_DEBIAN_PARQUET_PACKAGE_NAME inferometer-parquet)
set(CPACK_DEBIAN_PARQUET_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PARQUET_PACKAGE_DEPENDS "inferometer (= ${PROJECT_VERSION})")
set(CPACK_DEBIAN_PARQUET_DESCRIPTION "This package lets it read datasets and traces in Parquet. It carries its own
copy of Apache Arrow, which Debian lacks.")

include(CPack)
