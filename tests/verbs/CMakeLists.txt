# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB

add_library(verbs_fixture STATIC fixture/ends.c fixture/seccomp.c
  fixture/traffic.c)
target_link_libraries(verbs_fixture PUBLIC
  PkgConfig::CMOCKA PkgConfig::IBVERBS Threads::Threads)

set(need_two_ports verbs_datagram verbs_retry verbs_send verbs_states
  connectx_paths)

# Options of `mfhca run` may follow.
function(run_verbs_test name program cards)
  set(timeout 300)
  if(DEFINED ENV{MFHCA_TEST_FULL})
    set(timeout 3600)
  endif()
  add_test(NAME ${name} COMMAND "${PROJECT_SOURCE_DIR}/tests/in-fabric"
    "${MFHCA_BUILD_BINDIR}/mfhca" ${ARGN} $<TARGET_FILE:${program}>)
  set_tests_properties(${name} PROPERTIES TIMEOUT ${timeout}
    ENVIRONMENT MFHCA_TEST_CARD=${cards})
  if(program IN_LIST need_two_ports)
    set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT MFHCA_TEST_PORTS=2)
  endif()
endfunction()

# Builds a program, and runs it on each of the fabrics that follow. This
# directory's also run with private memory, which under the sanitizers all do.
function(add_verbs_test program source)
  add_executable(${program} ${source})
  target_link_libraries(${program} PRIVATE verbs_fixture)
  foreach(cards IN LISTS ARGN)
    run_verbs_test(${program}@${cards} ${program} ${cards})
    if(program MATCHES "^(verbs|connectx)_" AND NOT MFHCA_SANITIZE AND
        (cards STREQUAL connectx OR DEFINED ENV{MFHCA_TEST_FULL}))
      run_verbs_test(${program}@${cards}-private ${program} ${cards} --private-memory)
    endif()
  endforeach()
endfunction()

set(chips connectx arbel tavor)
foreach(topic arguments cq crash datagram extended placement process protection
    rdma retry send srq staging states strangers)
  add_verbs_test(verbs_${topic} ${topic}.c ${chips})
endforeach()
add_verbs_test(verbs_model
  "model/batch.c;model/check.c;model/rules.c;model/turns.c"
  ${chips} connectx,tavor)
add_verbs_test(verbs_chips chips.c ${chips}
  connectx,arbel connectx,tavor arbel,tavor)

foreach(topic completions paths reregistration windows xrc)
  add_verbs_test(connectx_${topic} connectx/${topic}.c connectx)
endforeach()
