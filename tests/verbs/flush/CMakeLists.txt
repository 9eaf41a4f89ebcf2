# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# The installed libibverbs may be too old for FLUSH, so these run on Debian 13's.
# Its C library does not go with the sanitizers' runtime.
if(MFHCA_SANITIZE)
  return()
endif()

add_executable(flush flush.c)
target_link_libraries(flush PRIVATE verbs_fixture)
pkg_check_modules(RDMACM REQUIRED IMPORTED_TARGET librdmacm)
add_executable(ship_log ship_log.c)
target_link_libraries(ship_log PRIVATE PkgConfig::IBVERBS PkgConfig::RDMACM)

set(mfhca "${MFHCA_BUILD_BINDIR}/mfhca")
set(python /usr/bin/python3 -B)
set(in_fabric "${PROJECT_SOURCE_DIR}/tests/in-fabric" "${mfhca}")
set(on_wire ${python} "${PROJECT_SOURCE_DIR}/tests/wire/rig.py")
set(suite ${python} -m releases $<TARGET_FILE:flush>)
set(model ${python} -m releases $<TARGET_FILE:verbs_model> --flush)

add_test(NAME flush@connectx COMMAND ${in_fabric} ${suite})
add_test(NAME flush@connectx-private COMMAND ${in_fabric} --private-memory ${suite})
add_test(NAME flush@lossy-wire COMMAND ${on_wire} --lossy ${suite})
add_test(NAME flush_model COMMAND ${in_fabric} ${model})
add_test(NAME flush_tools COMMAND ${python} "${CMAKE_CURRENT_SOURCE_DIR}/test_tools.py")
set_tests_properties(flush@connectx flush@connectx-private flush@lossy-wire flush_model
  flush_tools
  PROPERTIES TIMEOUT 600 ENVIRONMENT
  "MFHCA=${mfhca};SHIP_LOG=$<TARGET_FILE:ship_log>;STOCK_LIMITS=$<TARGET_FILE:wire_stock_limits>;PYTHONPATH=${PROJECT_SOURCE_DIR}/scripts:${PROJECT_SOURCE_DIR}/tests/support")
if(DEFINED ENV{MFHCA_TEST_FULL})
  set_tests_properties(flush_model PROPERTIES TIMEOUT 3600)
endif()
