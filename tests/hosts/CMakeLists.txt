# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# Stock programs are not built for the sanitizers.
if(MFHCA_SANITIZE)
  return()
endif()

pkg_check_modules(RDMACM REQUIRED IMPORTED_TARGET librdmacm)
add_executable(hosts_puppet puppet.c)
target_link_libraries(hosts_puppet PRIVATE PkgConfig::RDMACM PkgConfig::IBVERBS)

function(add_hosts_test topic)
  add_test(NAME hosts_${topic} COMMAND unshare --map-root-user --net
    /usr/bin/python3 -B "${CMAKE_CURRENT_SOURCE_DIR}/test_${topic}.py")
  set_tests_properties(hosts_${topic} PROPERTIES TIMEOUT 600 ENVIRONMENT
    "MFHCA=${MFHCA_BUILD_BINDIR}/mfhca;MFHCA_TEST_PUPPET=${CMAKE_CURRENT_BINARY_DIR}/hosts_puppet;PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/support")
endfunction()

foreach(topic connections counters following netdev sharing)
  add_hosts_test(${topic})
endforeach()
if(DEFINED ENV{MFHCA_TEST_FULL})
  add_hosts_test(silence)
endif()
