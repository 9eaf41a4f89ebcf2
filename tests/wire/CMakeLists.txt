# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
add_library(wire_stock_limits MODULE stock_limits.c)

foreach(topic partition progress streams unreliable)
  add_executable(wire_${topic} ${topic}.c)
  target_link_libraries(wire_${topic} PRIVATE verbs_fixture)
endforeach()

# Runs a program under rig.py, with the options that the variant's words name.
function(add_wire_test program variant)
  string(REGEX REPLACE "^wire_" "" name ${program})
  string(REPLACE "-" ";" options ${variant})
  list(REMOVE_ITEM options ipv4)
  list(TRANSFORM options PREPEND --)
  set(name wire_${name}@${variant})
  add_test(NAME ${name} COMMAND /usr/bin/python3 -B "${CMAKE_CURRENT_SOURCE_DIR}/rig.py"
    ${options} ${ARGN} $<TARGET_FILE:${program}>)
  set_tests_properties(${name} PROPERTIES TIMEOUT ${timeout} ENVIRONMENT
    "MFHCA=${MFHCA_BUILD_BINDIR}/mfhca;STOCK_LIMITS=$<TARGET_FILE:wire_stock_limits>;PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/support")
endfunction()

set(timeout 600)
set(lossless ipv4)
set(lossy ipv6-lossy-private)
if(DEFINED ENV{MFHCA_TEST_FULL})
  set(timeout 3600)
  list(APPEND lossless ipv6-jumbo-private)
  list(APPEND lossy ipv4-lossy)
endif()

set(programs
  verbs_chips verbs_cq verbs_crash verbs_extended verbs_model verbs_placement
  verbs_process verbs_protection verbs_rdma verbs_retry verbs_send verbs_srq
  verbs_staging verbs_states connectx_reregistration connectx_windows connectx_xrc
  connectx_atomic_write connectx_srq_resize
  on_demand cm_connect cm_cycles cm_disconnect)
foreach(variant IN LISTS lossless lossy)
  foreach(program IN LISTS programs)
    add_wire_test(${program} ${variant})
  endforeach()
endforeach()

foreach(variant IN LISTS lossless)
  add_wire_test(wire_streams ${variant})
  add_wire_test(wire_partition ${variant} --expect timeouts)
  add_wire_test(wire_progress ${variant} --expect socket_full)
endforeach()
foreach(variant IN LISTS lossy)
  add_wire_test(wire_streams ${variant} --expect retransmitted --expect duplicates
    --expect sequence_naks_received --expect out_of_sequence)
  add_wire_test(wire_unreliable ${variant})
endforeach()

# Route headers and groups differ between the two versions of IP.
foreach(variant ipv4 ipv6)
  add_wire_test(verbs_datagram ${variant})
  add_wire_test(cm_datagram ${variant})
endforeach()
add_wire_test(explain_terminal ipv4)
