# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
pkg_check_modules(RDMACM REQUIRED IMPORTED_TARGET librdmacm)

add_library(cm_fixture STATIC far.c fixture.c)
target_link_libraries(cm_fixture PUBLIC wire_far
  PkgConfig::CMOCKA PkgConfig::RDMACM PkgConfig::IBVERBS Threads::Threads)
foreach(call accept disconnect init_qp_attr listen notify reject)
  target_link_options(cm_fixture INTERFACE LINKER:--wrap=rdma_${call})
endforeach()

set(in_fabric "${PROJECT_SOURCE_DIR}/tests/in-fabric" "${MFHCA_BUILD_BINDIR}/mfhca")
foreach(topic bind channel connect cycles datagram disconnect raw route)
  add_executable(cm_${topic} ${topic}.c)
  target_link_libraries(cm_${topic} PRIVATE cm_fixture)
  add_test(NAME cm_${topic} COMMAND "${PROJECT_SOURCE_DIR}/tests/support/in-network"
    ${in_fabric} $<TARGET_FILE:cm_${topic}>)
  set_tests_properties(cm_${topic} PROPERTIES TIMEOUT 300)
endforeach()

if(MFHCA_SANITIZE)
  set_tests_properties(cm_cycles PROPERTIES ENVIRONMENT MFHCA_TEST_CYCLES=500)
endif()

foreach(topic bind connect datagram route)
  add_test(NAME cm_${topic}_on_ethernet COMMAND "${PROJECT_SOURCE_DIR}/tests/support/in-network"
    ${in_fabric} $<TARGET_FILE:cm_${topic}>)
  set_tests_properties(cm_${topic}_on_ethernet PROPERTIES TIMEOUT 300
    ENVIRONMENT MFHCA_TEST_LINK=ethernet)
endforeach()

# Where embedded mode is easier on a program than Linux is.
add_executable(lenient_cm lenient.c)
target_link_libraries(lenient_cm PRIVATE cm_fixture)
add_test(NAME cm_lenient COMMAND ${in_fabric} $<TARGET_FILE:lenient_cm>)

# Commands that the guests' Linux does not have yet.
add_executable(recent_cm recent.c)
target_link_libraries(recent_cm PRIVATE PkgConfig::CMOCKA)
foreach(link infiniband ethernet)
  add_test(NAME cm_recent_on_${link} COMMAND ${in_fabric} $<TARGET_FILE:recent_cm>)
  set_tests_properties(cm_recent_on_${link} PROPERTIES ENVIRONMENT MFHCA_TEST_LINK=${link})
endforeach()

# Linux gives loopback to no device, so these have no counterpart in a guest.
foreach(topic bind connect datagram)
  add_test(NAME cm_${topic}_on_loopback COMMAND ${in_fabric} $<TARGET_FILE:cm_${topic}>)
  set_tests_properties(cm_${topic}_on_loopback PROPERTIES TIMEOUT 300
    ENVIRONMENT "MFHCA_TEST_ADDRESS=127.0.0.1;MFHCA_TEST_ADDRESS6=::1")
endforeach()

foreach(chip arbel tavor)
  foreach(topic connect datagram)
    add_test(NAME cm_${topic}@${chip} COMMAND "${PROJECT_SOURCE_DIR}/tests/support/in-network"
      ${in_fabric} $<TARGET_FILE:cm_${topic}>)
    set_tests_properties(cm_${topic}@${chip} PROPERTIES TIMEOUT 300
      ENVIRONMENT MFHCA_TEST_CARD=${chip})
  endforeach()
endforeach()

add_executable(daemon_cm daemon.c)
target_link_libraries(daemon_cm PRIVATE cm_fixture)
target_compile_definitions(daemon_cm PRIVATE MFHCA_COMMAND="${MFHCA_BUILD_BINDIR}/mfhca")
add_test(NAME cm_daemon COMMAND "${PROJECT_SOURCE_DIR}/tests/support/in-network"
  ${in_fabric} $<TARGET_FILE:daemon_cm>)
set_tests_properties(cm_daemon PROPERTIES TIMEOUT 300)

add_executable(faults_cm faults.c)
target_link_libraries(faults_cm PRIVATE cm_fixture)
target_compile_definitions(faults_cm PRIVATE MFHCA_COMMAND="${MFHCA_BUILD_BINDIR}/mfhca")
foreach(link infiniband ethernet)
  add_test(NAME cm_faults_on_${link} COMMAND "${PROJECT_SOURCE_DIR}/tests/support/in-network"
    ${in_fabric} $<TARGET_FILE:faults_cm>)
  set_tests_properties(cm_faults_on_${link} PROPERTIES TIMEOUT 300
    ENVIRONMENT MFHCA_TEST_LINK=${link})
endforeach()

# The messages themselves, with the test as the peer.
add_library(mads_rig STATIC mads/rig.c)
target_link_libraries(mads_rig PUBLIC mfhca_cma PkgConfig::CMOCKA)
target_link_options(mads_rig INTERFACE LINKER:--wrap=read_jiffies)
foreach(topic layouts malformed retries)
  add_executable(mads_${topic} mads/${topic}.c)
  target_link_libraries(mads_${topic} PRIVATE mads_rig)
  foreach(setting CARD=connectx CARD=arbel CARD=tavor LINK=ethernet)
    string(REGEX REPLACE ".*=" "cm_mads_${topic}@" name ${setting})
    add_test(NAME ${name} COMMAND mads_${topic})
    set_tests_properties(${name} PROPERTIES TIMEOUT 300 ENVIRONMENT MFHCA_TEST_${setting})
  endforeach()
endforeach()
target_include_directories(mads_layouts PRIVATE "${PROJECT_SOURCE_DIR}/kernel/kverbs")

# What only a client other than the preload library can send.
add_executable(sizes_cm sizes.c)
target_link_libraries(sizes_cm PRIVATE mfhca_ucma PkgConfig::CMOCKA)
add_test(NAME cm_sizes COMMAND sizes_cm)

add_executable(timeouts_cm timeouts.c)
target_link_libraries(timeouts_cm PRIVATE cm_fixture)
if(DEFINED ENV{MFHCA_TEST_FULL})
  add_test(NAME cm_timeouts COMMAND "${PROJECT_SOURCE_DIR}/tests/support/in-network"
    ${in_fabric} $<TARGET_FILE:timeouts_cm>)
endif()
