# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB

# Builds a program that reads its own log, and runs it on each chip that follows.
function(add_explain_test topic)
  add_executable(explain_${topic} ${topic}.c heard.c)
  target_link_libraries(explain_${topic} PRIVATE verbs_fixture)
  foreach(chip IN LISTS ARGN)
    set(log "${CMAKE_CURRENT_BINARY_DIR}/${topic}-${chip}.log")
    add_test(NAME explain_${topic}@${chip} COMMAND
      "${PROJECT_SOURCE_DIR}/tests/in-fabric" "${MFHCA_BUILD_BINDIR}/mfhca"
      --log "${log}" $<TARGET_FILE:explain_${topic}>)
    set_tests_properties(explain_${topic}@${chip} PROPERTIES TIMEOUT 300
      ENVIRONMENT "MFHCA_TEST_CARD=${chip};MFHCA_TEST_LOG=${log}")
  endforeach()
endfunction()

add_explain_test(card connectx tavor)
add_explain_test(refusals connectx arbel)
add_explain_test(uverbs connectx)
