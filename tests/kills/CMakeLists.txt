# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
add_library(kills_observe STATIC observe.c)
target_link_libraries(kills_observe PUBLIC verbs_fixture PkgConfig::JANSSON)
target_compile_definitions(kills_observe PRIVATE
  MFHCA_COMMAND="${MFHCA_BUILD_BINDIR}/mfhca")

add_verbs_test(kills_storm "storm.c;node.c" connectx arbel tavor)
target_link_libraries(kills_storm PRIVATE kills_observe)

# The rest step through instructions, or run stock programs.
if(MFHCA_SANITIZE)
  return()
endif()

pkg_check_modules(RDMACM REQUIRED IMPORTED_TARGET librdmacm)
add_executable(kills_orphans orphans.c)
target_link_libraries(kills_orphans PRIVATE kills_observe PkgConfig::RDMACM)

add_verbs_test(kills_stopped stopped.c connectx)
target_link_libraries(kills_stopped PRIVATE kills_observe verbs_stepping)
add_verbs_test(kills_events events.c connectx)
target_link_libraries(kills_events PRIVATE kills_observe verbs_stepping)
add_verbs_test(kills_tables tables.c connectx)
target_link_libraries(kills_tables PRIVATE kills_observe PkgConfig::RDMACM)

add_verbs_test(kills_strangers strangers.c)
target_link_libraries(kills_strangers PRIVATE verbs_stepping)
add_test(NAME kills_strangers COMMAND unshare -Urp --kill-child --mount-proc
  "${PROJECT_SOURCE_DIR}/tests/in-fabric" "${MFHCA_BUILD_BINDIR}/mfhca"
  $<TARGET_FILE:kills_strangers>)

add_executable(kills_identity identity.c)
target_link_libraries(kills_identity PRIVATE verbs_fixture PkgConfig::RDMACM)

foreach(topic daemon users)
  add_test(NAME kills_${topic} COMMAND /usr/bin/python3 -B
    "${CMAKE_CURRENT_SOURCE_DIR}/test_${topic}.py")
  set_tests_properties(kills_${topic} PROPERTIES TIMEOUT 1800 ENVIRONMENT
    "MFHCA=${MFHCA_BUILD_BINDIR}/mfhca;PROGRAMS=${CMAKE_CURRENT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/support")
endforeach()
