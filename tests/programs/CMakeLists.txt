# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB

# On strict cards. unprivileged_selftest reads the reports.
add_test(NAME selftest COMMAND "${PROJECT_SOURCE_DIR}/tests/in-fabric"
  $<TARGET_FILE:mfhca> $<TARGET_FILE:mfhca> selftest)
set_tests_properties(selftest PROPERTIES ENVIRONMENT "MFHCA_TEST_CARD=connectx,tavor")

# Stock programs are not built for the sanitizers.
if(MFHCA_SANITIZE)
  return()
endif()

function(add_unprivileged_test name command)
  add_test(NAME unprivileged_${name}
    COMMAND "${PROJECT_SOURCE_DIR}/tests/installed" "${PROJECT_BINARY_DIR}" "${command}")
  set_tests_properties(unprivileged_${name} PROPERTIES TIMEOUT 1800)
endfunction()

set(in_fabric "tests/in-fabric \"$MFHCA\"")
add_unprivileged_test(command "python3 tests/programs/test_command.py")
add_unprivileged_test(manual "python3 tests/programs/test_manual.py")
add_unprivileged_test(spelling "python3 tests/programs/test_spelling.py")
add_unprivileged_test(selftest "python3 tests/programs/test_selftest.py")
add_unprivileged_test(capture "python3 tests/programs/test_capture.py")
set(pyverbs "python3 tests/programs/run_pyverbs.py mfhca0")
foreach(chip connectx arbel tavor)
  set(on_chip "MFHCA_TEST_CARD=${chip} ${in_fabric}")
  add_unprivileged_test(stock@${chip}
    "MFHCA_TEST_PORTS=2 ${on_chip} python3 tests/programs/test_stock.py")
  # Its pairs of programs spin, and crawl unless both are running.
  set_tests_properties(unprivileged_stock@${chip} PROPERTIES PROCESSORS 2)
  add_unprivileged_test(show@${chip}
    "MFHCA_TEST_PORTS=2 ${on_chip} python3 tests/programs/test_show.py")
  add_unprivileged_test(rdma@${chip}
    "MFHCA_TEST_PORTS=2 ${on_chip} python3 tests/programs/test_rdma.py")
  add_unprivileged_test(counters@${chip}
    "MFHCA_TEST_PORTS=2 ${on_chip} python3 tests/programs/test_counters.py")
  add_unprivileged_test(pyverbs@${chip} "${on_chip} ${pyverbs}")
  if(chip STREQUAL connectx OR DEFINED ENV{MFHCA_TEST_FULL})
    add_unprivileged_test(pyverbs@${chip}-private "${on_chip} --private-memory ${pyverbs}")
  endif()
  if(DEFINED ENV{MFHCA_TEST_FULL})
    add_unprivileged_test(stock@${chip}-private
      "MFHCA_TEST_PORTS=2 ${on_chip} --private-memory python3 tests/programs/test_stock.py")
  endif()
endforeach()
add_unprivileged_test(pyverbs@ethernet "MFHCA_TEST_LINK=ethernet ${in_fabric} ${pyverbs}")
add_unprivileged_test(verbs
  "for test in built/*\ndo MFHCA_TEST_PORTS=2 ${in_fabric} \"$test\"\ndone")

# FLUSH needs a newer libibverbs, whose loader must start the program itself.
add_test(NAME selftest_flush COMMAND "${PROJECT_SOURCE_DIR}/tests/in-fabric" $<TARGET_FILE:mfhca>
  /usr/bin/python3 -B -m releases $<TARGET_FILE:mfhca_selftest> -1 mfhca0 1)
set_tests_properties(selftest_flush PROPERTIES FAIL_REGULAR_EXPRESSION "not offered"
  ENVIRONMENT "PYTHONPATH=${PROJECT_SOURCE_DIR}/scripts:${PROJECT_SOURCE_DIR}/tests/support")

add_test(NAME demo COMMAND "${PROJECT_SOURCE_DIR}/scripts/demo")

add_test(NAME lint_layers COMMAND /usr/bin/python3 -B
  "${CMAKE_CURRENT_SOURCE_DIR}/test_layers.py")
add_test(NAME lint_records COMMAND /usr/bin/python3 -B
  "${CMAKE_CURRENT_SOURCE_DIR}/test_lint.py")
set_tests_properties(lint_records PROPERTIES
  ENVIRONMENT "PYTHONPATH=${PROJECT_SOURCE_DIR}/scripts")
