# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# Writes versions.h and exports.map for the hooks of functions that the C library
# has in several versions. Which those are differs between architectures.
function(write_versions)
  execute_process(COMMAND "${CMAKE_C_COMPILER}" -print-file-name=libc.so.6
    OUTPUT_VARIABLE libc OUTPUT_STRIP_TRAILING_WHITESPACE)
  execute_process(COMMAND "${CMAKE_NM}" --dynamic --defined-only "${libc}"
    OUTPUT_VARIABLE symbols)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${libc}")

  foreach(name ${ARGN})
    string(REGEX MATCHALL " ${name}@@?[A-Z_0-9.]+" found "${symbols}")
    if(NOT found)
      message(FATAL_ERROR "${CMAKE_NM} finds no version of ${name} in ${libc}.")
    endif()
    string(APPEND macros "#define VERSIONS_OF_${name}(EACH, ...)")
    foreach(symbol ${found})
      list(FIND found "${symbol}" index)
      string(REGEX MATCH "(@+)(.*)" symbol "${symbol}")
      string(APPEND macros " EACH(${index}, \"${CMAKE_MATCH_1}\", \"${CMAKE_MATCH_2}\", __VA_ARGS__)")
      list(APPEND versions "${CMAKE_MATCH_2}")
    endforeach()
    string(APPEND macros "\n")
  endforeach()

  list(REMOVE_DUPLICATES versions)
  list(TRANSFORM versions APPEND " {}")
  list(JOIN versions ";\n" version_nodes)
  string(APPEND version_nodes ";")
  configure_file(exports.map.in exports.map @ONLY)
  file(CONFIGURE OUTPUT versions.h CONTENT "@macros@" @ONLY)
endfunction()
