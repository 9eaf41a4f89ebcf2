# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
add_library(driver_harness STATIC harness.c process.c spy.c)
target_link_libraries(driver_harness PUBLIC mfhca_driver PkgConfig::CMOCKA)
# The spy sits between the driver and the card.
target_link_options(driver_harness INTERFACE
  LINKER:--wrap=fabric_read32,--wrap=fabric_write32,--wrap=mfhca_cmd_complete)

foreach(topic allocators command device events failure icm multicast qp queues
    records regions table zones)
  add_executable(driver_${topic} ${topic}.c)
  target_link_libraries(driver_${topic} PRIVATE driver_harness)
  add_test(NAME driver_${topic} COMMAND driver_${topic})
  set_tests_properties(driver_${topic} PROPERTIES TIMEOUT 120)
endforeach()
