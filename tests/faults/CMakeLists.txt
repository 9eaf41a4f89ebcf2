# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
set(mfhca "${MFHCA_BUILD_BINDIR}/mfhca")

add_verbs_test(faults_effects effects.c connectx tavor)
add_verbs_test(faults_removal removal.c connectx arbel tavor)
pkg_check_modules(RDMACM REQUIRED IMPORTED_TARGET librdmacm)
add_verbs_test(faults_verbs verbs.c connectx)
target_link_libraries(faults_verbs PRIVATE mfhca_card PkgConfig::RDMACM)
foreach(program faults_effects faults_removal faults_verbs)
  target_compile_definitions(${program} PRIVATE MFHCA_COMMAND="${mfhca}")
endforeach()

add_executable(faults_rules rules.c)
target_link_libraries(faults_rules PRIVATE mfhca_card PkgConfig::CMOCKA
  PkgConfig::IBVERBS)
add_test(NAME faults_rules COMMAND faults_rules)

add_executable(faults_writer writer.c)
target_link_libraries(faults_writer PRIVATE verbs_fixture)
if(NOT MFHCA_SANITIZE)
  add_test(NAME faults_options COMMAND /usr/bin/python3 -B
    "${CMAKE_CURRENT_SOURCE_DIR}/test_options.py" "${mfhca}"
    $<TARGET_FILE:faults_writer>)
endif()

foreach(topic rdma send)
  add_test(NAME faults_late_${topic} COMMAND
    "${PROJECT_SOURCE_DIR}/tests/in-fabric" "${mfhca}" --late-dma
    $<TARGET_FILE:verbs_${topic}>)
endforeach()
set_tests_properties(faults_late_send PROPERTIES ENVIRONMENT MFHCA_TEST_PORTS=2)
