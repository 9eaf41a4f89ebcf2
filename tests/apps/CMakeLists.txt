# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# Stock programs are not built for the sanitizers.
if(MFHCA_SANITIZE)
  return()
endif()

set(mfhca "${MFHCA_BUILD_BINDIR}/mfhca")
set(python_path "PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/support:${PROJECT_SOURCE_DIR}/scripts")

function(add_app_test file group)
  string(TOLOWER apps_${group} name)
  add_test(NAME ${name} COMMAND "${PROJECT_SOURCE_DIR}/tests/support/in-network"
    "${PROJECT_SOURCE_DIR}/tests/in-fabric" "${mfhca}"
    /usr/bin/python3 -B "${CMAKE_CURRENT_SOURCE_DIR}/${file}" ${group})
  set_tests_properties(${name} PROPERTIES TIMEOUT 1200
    ENVIRONMENT "MFHCA=${mfhca};${python_path}")
endfunction()

foreach(group Benchmarks Caches Ethernet Examples Faults Libfabric Librdmacm Ucx)
  add_app_test(test_apps.py ${group})
endforeach()
set_property(TEST apps_ethernet APPEND PROPERTY ENVIRONMENT MFHCA_TEST_LINK=ethernet)
add_app_test(test_perftest.py Perftest)

add_library(apps_meeting STATIC meeting.c)
target_link_libraries(apps_meeting PUBLIC PkgConfig::IBVERBS)
foreach(program all_to_all every_packet)
  add_executable(${program} ${program}.c)
  target_link_libraries(${program} PRIVATE apps_meeting)
endforeach()

# These make their own hosts and fabrics.
foreach(topic cluster packets)
  add_test(NAME apps_${topic} COMMAND "${PROJECT_SOURCE_DIR}/tests/support/in-network"
    /usr/bin/python3 -B "${CMAKE_CURRENT_SOURCE_DIR}/test_${topic}.py")
  set_tests_properties(apps_${topic} PROPERTIES TIMEOUT 3600 ENVIRONMENT
    "MFHCA=${mfhca};MFHCA_TEST_PROGRAMS=${CMAKE_CURRENT_BINARY_DIR};${python_path}")
endforeach()

if(DEFINED ENV{MFHCA_TEST_FULL})
  # The tests' own network namespace has no way out.
  add_test(NAME apps_fetch_stacks
    COMMAND /usr/bin/python3 -B "${CMAKE_CURRENT_SOURCE_DIR}/stacks.py")
  set_tests_properties(apps_fetch_stacks PROPERTIES TIMEOUT 1800
    ENVIRONMENT "${python_path}" FIXTURES_SETUP stacks)
  foreach(group CurrentCaches CurrentUcx Mpich5 OpenMpi5)
    add_app_test(test_stacks.py ${group})
  endforeach()
  set_tests_properties(apps_currentcaches apps_currentucx apps_mpich5 apps_openmpi5
    PROPERTIES FIXTURES_REQUIRED stacks)

  add_test(NAME apps_build_valkey
    COMMAND /usr/bin/python3 -B "${PROJECT_SOURCE_DIR}/tests/support/valkey.py")
  set_tests_properties(apps_build_valkey PROPERTIES TIMEOUT 1800
    ENVIRONMENT "${python_path}" FIXTURES_SETUP valkey)
  add_app_test(test_valkey.py Valkey)
  set_tests_properties(apps_valkey PROPERTIES FIXTURES_REQUIRED valkey)
endif()
