# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
foreach(topic bad_packets bad_network locks timers)
  add_executable(roce_${topic} ${topic}.c)
  target_link_libraries(roce_${topic} PRIVATE roce_rig)
  add_test(NAME roce_${topic} COMMAND roce_${topic})
endforeach()
target_link_options(roce_locks PRIVATE LINKER:--wrap=syscall)

add_executable(roce_lanes lanes.c)
target_link_libraries(roce_lanes PRIVATE mfhca_wire roce_rig)
add_test(NAME roce_lanes COMMAND roce_lanes)
