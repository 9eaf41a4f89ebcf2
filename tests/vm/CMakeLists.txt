# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# Guests run stock programs, which are not built for the sanitizers.
if(MFHCA_SANITIZE)
  return()
endif()

add_subdirectory(programs)

file(GLOB tests CONFIGURE_DEPENDS test_*.py)
foreach(test IN LISTS tests)
  string(REGEX REPLACE ".*/test_(.*)\\.py" "vm_\\1" name "${test}")
  add_test(NAME ${name} COMMAND /usr/bin/python3 -B "${test}" --verbose
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  set_tests_properties(${name} PROPERTIES LABELS vm TIMEOUT 3600 RUN_SERIAL ON
    ENVIRONMENT "MFHCA_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/scripts")
endforeach()
