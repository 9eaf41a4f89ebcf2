# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
add_executable(card_strict strict.c)
target_link_libraries(card_strict PRIVATE mfhca_fabric PkgConfig::CMOCKA)
add_test(NAME card_strict COMMAND card_strict)

add_test(NAME card_serve COMMAND /usr/bin/python3
  "${CMAKE_CURRENT_SOURCE_DIR}/test_serve.py" "${MFHCA_BUILD_BINDIR}/mfhca")

# The sanitizers multiply the instructions to step through, and have rules of
# their own for locked memory and for forks among threads.
if(MFHCA_SANITIZE)
  return()
endif()
foreach(topic interrupted unusual)
  add_executable(card_${topic} ${topic}.c)
  target_link_libraries(card_${topic} PRIVATE verbs_fixture)
  add_test(NAME card_${topic} COMMAND "${PROJECT_SOURCE_DIR}/tests/in-fabric"
    "${MFHCA_BUILD_BINDIR}/mfhca" $<TARGET_FILE:card_${topic}>)
  set_tests_properties(card_${topic} PROPERTIES TIMEOUT 600)
endforeach()
