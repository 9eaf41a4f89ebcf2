# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# Packages are not built for the sanitizers.
if(MFHCA_SANITIZE)
  return()
endif()

set(modules scripts tests/support)
list(TRANSFORM modules PREPEND "${PROJECT_SOURCE_DIR}/")
list(JOIN modules ":" python_path)

set(topics builds debian newcomer rdma_core redhat)
if(DEFINED ENV{MFHCA_TEST_FULL})
  list(APPEND topics arm64)
endif()

foreach(topic IN LISTS topics)
  add_test(NAME packages_${topic}
    COMMAND /usr/bin/python3 -B "${CMAKE_CURRENT_SOURCE_DIR}/test_${topic}.py" --verbose
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  set_tests_properties(packages_${topic} PROPERTIES TIMEOUT 7200
    ENVIRONMENT "MFHCA_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${python_path}")
endforeach()

# Their long forms are among the longest tests, which go first.
set_tests_properties(packages_debian PROPERTIES COST 400)
set_tests_properties(packages_builds packages_newcomer packages_rdma_core packages_redhat
  PROPERTIES COST 100)
if(arm64 IN_LIST topics)
  set_tests_properties(packages_arm64 PROPERTIES COST 400)
endif()
