# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# Guests run stock programs, which are not built for the sanitizers.
if(MFHCA_SANITIZE)
  return()
endif()

add_subdirectory(programs)

# Runs the files that follow in one process, so that they can share a guest.
function(add_guest_test name)
  set(modules ${ARGN})
  list(TRANSFORM modules PREPEND test_)
  add_test(NAME vm_${name}
    COMMAND /usr/bin/python3 -B -m unittest --verbose ${modules}
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  set_tests_properties(vm_${name} PROPERTIES LABELS vm TIMEOUT 7200 COST 100 ENVIRONMENT
    "MFHCA_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/scripts:${PROJECT_SOURCE_DIR}/tests/support:${CMAKE_CURRENT_SOURCE_DIR}")
  # That test leaves the modules built for the others.
  if(NOT name STREQUAL warnings)
    set_tests_properties(vm_${name} PROPERTIES DEPENDS vm_warnings)
  endif()
endfunction()

file(GLOB topics CONFIGURE_DEPENDS test_*.py)
list(TRANSFORM topics REPLACE ".*/test_(.*)\\.py" "\\1")
# The long forms of these are better run side by side.
if(NOT DEFINED ENV{MFHCA_TEST_FULL})
  list(REMOVE_ITEM topics answers connections verbs)
  add_guest_test(verbs verbs answers connections)
  # These have no short form.
  list(REMOVE_ITEM topics checkpatch connectx infinihost restart)
endif()
foreach(topic IN LISTS topics)
  add_guest_test(${topic} ${topic})
endforeach()

# The longest go first, so that the cores finish together.
set_tests_properties(vm_warnings PROPERTIES COST 1000)
set_tests_properties(vm_faults vm_verbs PROPERTIES COST 300)
set_tests_properties(vm_mixes vm_module vm_removal vm_untrusted PROPERTIES COST 200)

# Their long forms keep both of a guest's processors busy.
if(DEFINED ENV{MFHCA_TEST_FULL})
  set_tests_properties(vm_connectx vm_mixes vm_module vm_removal vm_verbs PROPERTIES PROCESSORS 2)
endif()
