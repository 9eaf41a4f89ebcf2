# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB

# Builds the driver, its kernel and the harness again, for pages of 2^shift bytes.
function(add_harness name shift)
  add_library(${name} STATIC ../support/driver/large_pages.c ../../embedded/mad/qps.c)
  foreach(part mfhca_linux mfhca_driver driver_harness)
    get_target_property(sources ${part} SOURCES)
    get_target_property(directory ${part} SOURCE_DIR)
    list(TRANSFORM sources PREPEND "${directory}/")
    target_sources(${name} PRIVATE ${sources})
  endforeach()
  get_target_property(libraries mfhca_linux LINK_LIBRARIES)
  target_link_libraries(${name} PUBLIC ${libraries} PkgConfig::CMOCKA)
  target_include_directories(${name} PUBLIC
    $<TARGET_PROPERTY:mfhca_driver,INCLUDE_DIRECTORIES>)
  target_link_options(${name} INTERFACE LINKER:--wrap=mremap,--undefined=__wrap_mremap
    $<TARGET_PROPERTY:driver_harness,INTERFACE_LINK_OPTIONS>)
  target_compile_definitions(${name} PUBLIC PAGE_SHIFT=${shift})
  # It runs for less time than optimizing it would take.
  target_compile_options(${name} PRIVATE -O0 -g1 -Wno-maybe-uninitialized)
  set_target_properties(${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endfunction()

function(add_driver_program program source harness)
  add_executable(${program} ${source})
  target_link_libraries(${program} PRIVATE ${harness})
  if(NOT harness STREQUAL driver_harness)
    set_target_properties(${program} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    # Filling tables of full size is for the pages of 4 KiB.
    set(prefix env -u MFHCA_TEST_FULL)
  endif()
  if(source STREQUAL long_copy.c)
    target_link_options(${program} PRIVATE LINKER:--wrap=card_copy)
  endif()
  foreach(chip IN LISTS ARGN)
    add_test(NAME ${program}@${chip} COMMAND ${prefix} $<TARGET_FILE:${program}>)
    set_tests_properties(${program}@${chip} PROPERTIES TIMEOUT 120
      ENVIRONMENT MFHCA_TEST_CARD=${chip})
  endforeach()
endfunction()

if(NOT MFHCA_SANITIZE)
  add_harness(driver_harness_64k 16)
  if(DEFINED ENV{MFHCA_TEST_FULL})
    add_harness(driver_harness_16k 14)
  endif()
endif()

# Builds a program, and runs it on each of the chips that follow. The long form
# repeats each topic with larger pages, and the short form just one.
function(add_driver_test topic)
  add_driver_program(driver_${topic} ${topic}.c driver_harness ${ARGN})
  foreach(size 16k 64k)
    if(TARGET driver_harness_${size} AND
        (DEFINED ENV{MFHCA_TEST_FULL} OR topic STREQUAL device))
      add_driver_program(driver_${topic}_${size} ${topic}.c driver_harness_${size} ${ARGN})
    endif()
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
