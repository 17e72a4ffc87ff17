cmake_minimum_required(VERSION 3.25)
project(winnow VERSION 0.1.0 LANGUAGES C CXX)

option(WINNOW_TESTS "Build the tests and benchmarks" OFF)
option(WINNOW_FUZZ "Build the fuzz targets, with Clang and its sanitizers" OFF)
set(WINNOW_SANITIZE "" CACHE STRING "Clang's sanitizers to build with, such as thread")
option(WINNOW_WERROR "Treat compiler warnings as errors" OFF)
option(WINNOW_STATIC "Link statically, so that the binary can copy itself to any node" ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(
  -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wsign-conversion
  $<$<BOOL:${WINNOW_WERROR}>:-Werror>
  # The same seed must give the same floats on every processor.
  -ffp-contract=off
  # GCC 12 warns about correct uses of std::string and std::variant (its bugs 105329 and 80635).
  $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>
  $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)

if(WINNOW_FUZZ)
  set(WINNOW_SANITIZE address,undefined)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()
if(WINNOW_SANITIZE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -gline-tables-only -DNDEBUG -D_GLIBCXX_ASSERTIONS")
  add_compile_options(-fsanitize=${WINNOW_SANITIZE} -fno-sanitize-recover=all -w)
  add_link_options(-fsanitize=${WINNOW_SANITIZE})
endif()
if(WINNOW_STATIC)
  set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
endif()
find_package(Boost 1.81 REQUIRED)
find_package(CLI11 REQUIRED)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(nlohmann_json REQUIRED)
if(WINNOW_STATIC AND NOT SQLite3_LIBRARY MATCHES "\\.a$")
  unset(SQLite3_LIBRARY CACHE) # the folder may have been configured for a dynamic build
endif()
find_package(SQLite3 3.35 REQUIRED)
find_package(SQLiteCpp REQUIRED)
find_package(Threads REQUIRED)
foreach(library IN ITEMS csv hwloc md re2 xxhash yaml-cpp)
  find_library(${library}_LIBRARY ${library} REQUIRED NO_CACHE)
  add_library(${library} UNKNOWN IMPORTED)
  set_target_properties(${library} PROPERTIES IMPORTED_LOCATION ${${library}_LIBRARY})
endforeach()
# These are compiled from their headers. Debian has the first three only as shared libraries.
foreach(header IN ITEMS fmt/format-inl.h spdlog/logger.h toml++/toml.h protozero/pbf_reader.hpp)
  string(MAKE_C_IDENTIFIER ${header} name)
  find_path(${name}_FOLDER ${header} REQUIRED)
  include_directories(SYSTEM ${${name}_FOLDER})
endforeach()

add_subdirectory(src)
add_subdirectory(packaging)

if(WINNOW_TESTS OR WINNOW_FUZZ)
  add_subdirectory(tests/fuzz)
endif()
if(WINNOW_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
