# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# Stock programs are not built for the sanitizers.
if(MFHCA_SANITIZE)
  return()
endif()

set(mfhca "${MFHCA_BUILD_BINDIR}/mfhca")
foreach(group Benchmarks Ethernet Examples Faults Libfabric Librdmacm Ucx)
  string(TOLOWER apps_${group} name)
  add_test(NAME ${name} COMMAND "${PROJECT_SOURCE_DIR}/tests/cm/in-network"
    "${PROJECT_SOURCE_DIR}/tests/in-fabric" "${mfhca}"
    /usr/bin/python3 -B "${CMAKE_CURRENT_SOURCE_DIR}/test_apps.py" ${group})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600
    ENVIRONMENT "MFHCA=${mfhca};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/programs")
endforeach()
set_property(TEST apps_ethernet APPEND PROPERTY ENVIRONMENT MFHCA_TEST_LINK=ethernet)
