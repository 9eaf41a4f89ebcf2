# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
cmake_minimum_required(VERSION 3.18)
project(mfhca VERSION 0.1.0 LANGUAGES C)

include(GNUInstallDirs)
include(CTest)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
option(MFHCA_SANITIZE "Build with ASan, UBSan and checks of field widths" OFF)
option(MFHCA_WERROR "Treat warnings as errors" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# The build tree has the shape of an installed one: the command finds its
# libraries by the same relative path in both.
set(MFHCA_LIBDIR "${CMAKE_INSTALL_LIBDIR}/mfhca")
set(MFHCA_BUILD_BINDIR "${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_BINDIR}")
set(MFHCA_BUILD_LIBDIR "${PROJECT_BINARY_DIR}/${MFHCA_LIBDIR}")

add_compile_definitions(_GNU_SOURCE)
# Hardware structures are read through several types, as in the kernel, and
# operation tables fix the parameters of their functions.
add_compile_options(-Wall -Wextra -Wno-unused-parameter -Wmissing-prototypes
  -fno-strict-aliasing)
if(MFHCA_WERROR)
  add_compile_options(-Werror)
endif()
if(MFHCA_SANITIZE)
  add_compile_definitions(MFHCA_CHECK_FIELDS)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all
    -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()
include_directories(include)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(IBVERBS REQUIRED IMPORTED_TARGET libibverbs)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson>=2.13)

foreach(directory card vfio embedded/fabric embedded/netns embedded/wire embedded/linux
    kernel providers/mfhca embedded/program embedded/protocol embedded/rdma
    embedded/ioctl embedded/mad embedded/cm embedded/nldev embedded/daemon
    embedded/preload selftest cli man bench)
  add_subdirectory(${directory})
endforeach()

if(BUILD_TESTING)
  pkg_check_modules(CMOCKA IMPORTED_TARGET cmocka)
  if(NOT CMOCKA_FOUND)
    message(FATAL_ERROR "The tests need cmocka. Install it, or pass -DBUILD_TESTING=OFF.")
  endif()
  foreach(directory support queue provider driver verbs limits cm card roce explain faults hosting hosts interruption kills
      wire programs umad memory paths apps packages observer vm fuzz)
    add_subdirectory(tests/${directory})
  endforeach()
endif()
