# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
add_library(wire_far STATIC wire/far.c)
target_link_libraries(wire_far PUBLIC PkgConfig::CMOCKA)

add_library(verbs_fixture STATIC verbs/ends.c verbs/seccomp.c
  verbs/traffic.c)
target_link_libraries(verbs_fixture PUBLIC wire_far
  PkgConfig::CMOCKA PkgConfig::IBVERBS Threads::Threads)

foreach(part heard stepping)
  add_library(verbs_${part} STATIC verbs/${part}.c)
  target_link_libraries(verbs_${part} PUBLIC verbs_fixture)
endforeach()

add_library(driver_harness STATIC driver/chips.c driver/faults.c
  driver/harness.c driver/process.c driver/spy.c)
target_link_libraries(driver_harness PUBLIC mfhca_driver PkgConfig::CMOCKA)
# The spy sits between the driver and the card.
target_link_options(driver_harness INTERFACE
  LINKER:--wrap=fabric_read32,--wrap=fabric_write32,--wrap=mfhca_cmd_complete
  LINKER:--wrap=caller_log)
foreach(function kmalloc_array alloc_pages_node dma_alloc_coherent
    dma_free_coherent dma_map_sg dma_unmap_sg dma_sync_single_for_cpu
    dma_sync_single_for_device ib_umem_get pci_iomap pci_iomap_range request_irq)
  target_link_options(driver_harness INTERFACE LINKER:--wrap=${function})
endforeach()

pkg_check_modules(DEFLATE REQUIRED IMPORTED_TARGET libdeflate)
add_library(roce_rig STATIC roce/rig.c)
target_link_libraries(roce_rig PUBLIC mfhca_card PkgConfig::CMOCKA PkgConfig::DEFLATE)
target_include_directories(roce_rig INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_options(roce_rig INTERFACE LINKER:--wrap=card_now)

# The mock stands in front of libc, so its programs export their symbols.
add_library(provider_mock OBJECT provider/fixture.c provider/mock_kernel.c
  provider/mock_system.c)
target_link_libraries(provider_mock PUBLIC
  PkgConfig::CMOCKA PkgConfig::IBVERBS ${CMAKE_DL_LIBS})
target_link_options(provider_mock INTERFACE LINKER:--export-dynamic)
target_compile_definitions(provider_mock PUBLIC
  "PROVIDER=\"${MFHCA_BUILD_LIBDIR}/libmfhca\"")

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
  # The calling suite sets this list.
  if(program IN_LIST need_two_ports)
    set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT MFHCA_TEST_PORTS=2)
  endif()
endfunction()

# Builds a program, and runs it on each of the fabrics that follow. Those of
# tests/verbs also run with private memory, which under the sanitizers all do.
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
