# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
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
add_driver_test(cx_variants connectx)
target_link_libraries(driver_cx_variants PRIVATE mfhca_mad)
add_driver_test(infinihost arbel tavor)
add_driver_test(records arbel)
add_driver_test(tavor tavor)
add_driver_test(long_copy connectx)
target_link_options(driver_long_copy PRIVATE LINKER:--wrap=card_copy)
