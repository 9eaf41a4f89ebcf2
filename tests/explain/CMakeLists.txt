# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
set(mfhca "${MFHCA_BUILD_BINDIR}/mfhca")

add_library(explain_fixture STATIC flaw.c provoke.c)
target_link_libraries(explain_fixture PUBLIC verbs_heard)
target_compile_definitions(explain_fixture PRIVATE MFHCA_COMMAND="${mfhca}")

set(need_two_ports card ethernet probes refusals silence)

# Runs a program that reads its own log. Options of `mfhca run` may follow.
function(run_explain_test name topic cards environment)
  set(log "${CMAKE_CURRENT_BINARY_DIR}/${name}-${cards}.log")
  if(topic IN_LIST need_two_ports)
    list(APPEND environment MFHCA_TEST_PORTS=2)
  endif()
  add_test(NAME explain_${name}@${cards} COMMAND
    "${PROJECT_SOURCE_DIR}/tests/in-fabric" "${mfhca}" --log "${log}" ${ARGN}
    $<TARGET_FILE:explain_${topic}>)
  set_tests_properties(explain_${name}@${cards} PROPERTIES TIMEOUT 300
    ENVIRONMENT "MFHCA_TEST_CARD=${cards};MFHCA_TEST_LOG=${log};${environment}")
endfunction()

# Builds a program, and runs it on each of the fabrics that follow.
function(add_explain_test topic)
  add_executable(explain_${topic} ${topic}.c)
  target_link_libraries(explain_${topic} PRIVATE explain_fixture)
  foreach(cards IN LISTS ARGN)
    run_explain_test(${topic} ${topic} ${cards} "")
  endforeach()
endfunction()

add_explain_test(card connectx tavor)
add_explain_test(repeats connectx arbel tavor)
add_explain_test(wr_ids connectx arbel tavor)
add_explain_test(lenience connectx arbel tavor)
add_explain_test(silence connectx tavor)
foreach(topic posts probes refusals)
  add_explain_test(${topic} connectx arbel)
endforeach()
foreach(topic acks full on_demand ports rules uverbs windows xrc)
  add_explain_test(${topic} connectx)
endforeach()
add_explain_test(mixed connectx,arbel)
add_explain_test(extensions connectx,arbel)

add_explain_test(ethernet)
run_explain_test(ethernet ethernet connectx MFHCA_TEST_LINK=ethernet)
foreach(chip connectx arbel)
  run_explain_test(verbose probes ${chip} MFHCA_TEST_VERBOSE=1 --verbose)
endforeach()
run_explain_test(verbose_uverbs uverbs connectx MFHCA_TEST_VERBOSE=1 --verbose)
run_explain_test(verbose_lenience lenience connectx MFHCA_TEST_VERBOSE=1 --verbose)

add_executable(explain_terminal terminal.c)
target_link_libraries(explain_terminal PRIVATE explain_fixture)
run_verbs_test(explain_terminal explain_terminal connectx)

add_executable(explain_cm cm.c)
target_link_libraries(explain_cm PRIVATE cm_fixture)
target_include_directories(explain_cm PRIVATE "${PROJECT_SOURCE_DIR}")
target_compile_definitions(explain_cm PRIVATE MFHCA_COMMAND="${mfhca}")
set(loopback MFHCA_TEST_ADDRESS=127.0.0.1)
run_explain_test(cm cm connectx ${loopback})
run_explain_test(cm_trace cm connectx "${loopback};MFHCA_TEST_TRACE=1" --trace)
run_explain_test(cm_verbose cm connectx "${loopback};MFHCA_TEST_VERBOSE=1" --verbose)
if(DEFINED ENV{MFHCA_TEST_FULL})
  run_explain_test(cm_slow cm connectx "${loopback};MFHCA_TEST_SLOW=1")
endif()

add_executable(explain_driver driver.c)
target_link_libraries(explain_driver PRIVATE driver_harness)
foreach(chip connectx arbel)
  add_test(NAME explain_driver@${chip} COMMAND explain_driver)
  set_tests_properties(explain_driver@${chip} PROPERTIES
    ENVIRONMENT MFHCA_TEST_CARD=${chip})
endforeach()
