# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB

add_library(verbs_fixture STATIC fixture/ends.c fixture/traffic.c)
target_link_libraries(verbs_fixture PUBLIC
  PkgConfig::CMOCKA PkgConfig::IBVERBS Threads::Threads)

foreach(topic arguments cq crash datagram extended process protection rdma
    retry send srq staging states)
  add_executable(verbs_${topic} ${topic}.c)
  target_link_libraries(verbs_${topic} PRIVATE verbs_fixture)
  add_test(NAME verbs_${topic} COMMAND "${PROJECT_SOURCE_DIR}/tests/in-fabric"
    "${MFHCA_BUILD_BINDIR}/mfhca" $<TARGET_FILE:verbs_${topic}>)
  set_tests_properties(verbs_${topic} PROPERTIES TIMEOUT 300)
endforeach()
