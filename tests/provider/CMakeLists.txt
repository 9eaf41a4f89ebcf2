# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB

foreach(topic hardware chips hosted loading)
  add_executable(provider_${topic} ${topic}.c)
  target_link_libraries(provider_${topic} PRIVATE provider_mock)
  add_test(NAME provider_${topic} COMMAND provider_${topic})
endforeach()

# Other releases' programs are not built for the sanitizers.
if(NOT MFHCA_SANITIZE)
  add_test(NAME provider_releases COMMAND "${PROJECT_SOURCE_DIR}/tests/in-fabric"
    $<TARGET_FILE:mfhca> /usr/bin/python3 -B
    "${CMAKE_CURRENT_SOURCE_DIR}/test_releases.py")
  set_tests_properties(provider_releases PROPERTIES TIMEOUT 900 ENVIRONMENT
    "MFHCA_TEST_CARD=connectx;MFHCA_TEST_PORTS=2;MFHCA_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/scripts:${PROJECT_SOURCE_DIR}/tests/support")
endif()
