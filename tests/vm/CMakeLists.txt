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
  set_tests_properties(${name} PROPERTIES LABELS vm TIMEOUT 3600
    ENVIRONMENT "MFHCA_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/scripts")
  # That test leaves the modules built for the others.
  if(NOT name STREQUAL vm_warnings)
    set_tests_properties(${name} PROPERTIES DEPENDS vm_warnings)
  endif()
endforeach()

# Its long form binds the cards over 400 times.
set_tests_properties(vm_faults PROPERTIES TIMEOUT 7200)

# The longest go first, so that two cores finish together.
set_tests_properties(vm_warnings PROPERTIES COST 1000 PROCESSORS 2)
set_tests_properties(vm_mixes vm_verbs PROPERTIES COST 200)
set_tests_properties(vm_connections vm_module vm_removal vm_subnet
  PROPERTIES COST 100)
