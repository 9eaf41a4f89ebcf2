# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB

set(need_two_ports verbs_datagram verbs_retry verbs_send verbs_states
  connectx_paths)

set(chips connectx arbel tavor)
foreach(topic arguments cq crash datagram extended placement process protection
    rdma retry send srq staging states strangers)
  add_verbs_test(verbs_${topic} ${topic}.c ${chips})
endforeach()
add_verbs_test(verbs_model
  "model/batch.c;model/check.c;model/grants.c;model/regions.c;model/rules.c;model/turns.c"
  ${chips} connectx,tavor)
# No guest has on-demand paging, and those run the programs of the other names.
add_verbs_test(on_demand on_demand.c connectx)
add_verbs_test(verbs_chips chips.c ${chips}
  connectx,arbel connectx,tavor arbel,tavor)

foreach(topic atomic_write completions paths reregistration srq_resize windows
    xrc)
  add_verbs_test(connectx_${topic} connectx/${topic}.c connectx)
endforeach()

add_subdirectory(flush)
