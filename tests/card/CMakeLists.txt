# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
add_executable(card_strict strict.c)
target_link_libraries(card_strict PRIVATE mfhca_fabric PkgConfig::CMOCKA)
add_test(NAME card_strict COMMAND card_strict)

add_test(NAME card_serve COMMAND /usr/bin/python3
  "${CMAKE_CURRENT_SOURCE_DIR}/test_serve.py" "${MFHCA_BUILD_BINDIR}/mfhca")

# The sanitizers multiply the instructions to step through.
if(NOT MFHCA_SANITIZE)
  add_executable(card_interrupted interrupted.c)
  target_link_libraries(card_interrupted PRIVATE verbs_fixture)
  add_test(NAME card_interrupted COMMAND "${PROJECT_SOURCE_DIR}/tests/in-fabric"
    "${MFHCA_BUILD_BINDIR}/mfhca" $<TARGET_FILE:card_interrupted>)
endif()
