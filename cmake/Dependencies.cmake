# Finds what the build needs. All that is missing is named in one error, with its Debian package.

# need(<package> <find_package arguments>...)
macro(need package name)
  find_package(${name} ${ARGN} QUIET)
  if(NOT ${name}_FOUND)
    list(APPEND missing_packages ${package})
  endif()
endmacro()

# need_module(<package> <name> <pkg-config module>) defines PkgConfig::<name>.
macro(need_module package name module)
  if(PKG_CONFIG_FOUND)
    pkg_check_modules(${name} QUIET IMPORTED_TARGET ${module})
  endif()
  if(NOT ${name}_FOUND)
    list(APPEND missing_packages ${package})
  endif()
endmacro()

# need_file(<package> <variable> <find_path or find_file> <arguments>...)
macro(need_file package variable find)
  cmake_language(CALL ${find} ${variable} ${ARGN})
  if(NOT ${variable})
    list(APPEND missing_packages ${package})
  endif()
endmacro()

need(libboost1.81-dev Boost 1.81 CONFIG)
need(libcurl4-openssl-dev CURL)
need(libfmt-dev fmt)
need(libjpeg-dev JPEG)
need(libpng-dev PNG)
need(libpugixml-dev pugixml)
need(libsimdjson-dev simdjson)
need(libssl-dev OpenSSL)
need(libyaml-cpp-dev yaml-cpp)
need(nlohmann-json3-dev nlohmann_json)
need(pkg-config PkgConfig)
need(zlib1g-dev ZLIB)
need_module(libb2-dev b2 libb2)
need_module(libpcre2-dev pcre2 libpcre2-8)
need_module(liburing-dev uring liburing>=2.3)
need_module(libutf8proc-dev utf8proc libutf8proc)
need_module(libwebp-dev webp libwebp)
need_module(libxxhash-dev xxhash libxxhash)
need_module(libzstd-dev zstd libzstd)
need_file(libjs-chart.js INFEROMETER_CHART_JS find_file chart.min.js PATHS /usr/share/javascript/chart.js
          DOC "Chart.js 3's chart.min.js, which report.html carries")
need_file(libprotozero-dev PROTOZERO_INCLUDE_DIR find_path protozero/pbf_writer.hpp)
need_file(libvalijson-dev VALIJSON_INCLUDE_DIR find_path valijson/validator.hpp)
find_package(Threads REQUIRED)

if(INFEROMETER_TESTS)
  need(libgmock-dev GTest)
  need(librapidcheck-dev rapidcheck)
endif()

# pip installs nanobind for the build, if it has a release for this Python. A free-threaded one has no stable ABI.
if(SKBUILD AND SKBUILD_SOABI MATCHES "^cpython-3[1-9][0-9]-")
  set(INFEROMETER_PYTHON "${Python_EXECUTABLE}")
endif()
if(INFEROMETER_PYTHON)
  set(Python_EXECUTABLE "${INFEROMETER_PYTHON}")
  need(python3-dev Python 3.10 COMPONENTS Interpreter Development.Module)
  execute_process(COMMAND "${INFEROMETER_PYTHON}" -c "import nanobind; print(nanobind.__path__[0], end='')"
                  OUTPUT_VARIABLE nanobind_folder COMMAND_ERROR_IS_FATAL ANY)
endif()

if(missing_packages)
  list(JOIN missing_packages " " missing_packages)
  message(FATAL_ERROR "Libraries that the build needs are missing. On Debian 12, run\n"
                      "  sudo apt-get install ${missing_packages}\n"
                      "Elsewhere, install their equivalents, or the wheel, which needs none of them. "
                      "See docs/start/install.md.")
endif()

# pip installs pyarrow for the build, if it has a release for this Python.
if(SKBUILD)
  execute_process(COMMAND "${Python_EXECUTABLE}" -c "import pyarrow; print(pyarrow.__path__[0], end='')"
                  OUTPUT_VARIABLE INFEROMETER_PYARROW ERROR_QUIET)
endif()
