# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
foreach(topic bad_packets bad_network)
  add_executable(roce_${topic} ${topic}.c)
  target_link_libraries(roce_${topic} PRIVATE roce_rig)
  add_test(NAME roce_${topic} COMMAND roce_${topic})
endforeach()
