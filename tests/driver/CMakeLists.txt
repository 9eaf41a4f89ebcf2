# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
add_library(driver_harness STATIC chips.c faults.c harness.c process.c spy.c)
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

# Builds a program, and runs it on each of the chips that follow.
function(add_driver_test topic)
  add_executable(driver_${topic} ${topic}.c)
  target_link_libraries(driver_${topic} PRIVATE driver_harness)
  foreach(chip IN LISTS ARGN)
    add_test(NAME driver_${topic}@${chip} COMMAND driver_${topic})
    set_tests_properties(driver_${topic}@${chip} PROPERTIES TIMEOUT 120
      ENVIRONMENT MFHCA_TEST_CARD=${chip})
  endforeach()
endfunction()

foreach(topic command device events failure multicast qp queues refusals
    regions teardown)
  add_driver_test(${topic} connectx arbel tavor)
endforeach()
foreach(topic icm table)
  add_driver_test(${topic} connectx arbel)
endforeach()
foreach(topic allocators connectx directory zones)
  add_driver_test(${topic} connectx)
endforeach()
add_driver_test(infinihost arbel tavor)
add_driver_test(records arbel)
add_driver_test(tavor tavor)
