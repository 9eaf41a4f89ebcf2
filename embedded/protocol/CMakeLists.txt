# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# A daemon and its clients must agree on the messages, and on every rule of the
# engine that they both run.
file(GLOB_RECURSE shared_sources CONFIGURE_DEPENDS
  "${PROJECT_SOURCE_DIR}/card/*.[ch]")
list(APPEND shared_sources "${CMAKE_CURRENT_SOURCE_DIR}/protocol.h"
  "${CMAKE_CURRENT_SOURCE_DIR}/invocation.h"
  "${PROJECT_SOURCE_DIR}/embedded/fabric/bus.h")
add_custom_command(OUTPUT build_id.h
  COMMAND "${CMAKE_COMMAND}" "-DINPUTS=${shared_sources}" -DOUTPUT=build_id.h
    -P "${CMAKE_CURRENT_SOURCE_DIR}/build_id.cmake"
  DEPENDS ${shared_sources} build_id.cmake
  VERBATIM)

add_library(mfhca_protocol STATIC procfs.c protocol.c build_id.h)
target_link_libraries(mfhca_protocol PUBLIC mfhca_bus)
target_include_directories(mfhca_protocol
  PUBLIC . PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
