# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
add_library(card_console STATIC console.c)
target_link_libraries(card_console PUBLIC mfhca_fabric PkgConfig::CMOCKA)
foreach(topic connectx_firmware strict tavor_firmware)
  add_executable(card_${topic} ${topic}.c)
  target_link_libraries(card_${topic} PRIVATE card_console)
  add_test(NAME card_${topic} COMMAND card_${topic})
endforeach()

add_library(card_rig STATIC rig.c)
target_link_libraries(card_rig PUBLIC mfhca_card PkgConfig::CMOCKA)
foreach(topic bursts connectx copy fast_path in_flight infinihost keys management reasons timers)
  add_executable(card_${topic} ${topic}.c)
  target_link_libraries(card_${topic} PRIVATE card_rig)
  add_test(NAME card_${topic} COMMAND card_${topic})
endforeach()

add_executable(card_stream stream.c "${PROJECT_SOURCE_DIR}/card/link/stream.c")
target_include_directories(card_stream PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(card_stream PRIVATE PkgConfig::CMOCKA)
add_test(NAME card_stream COMMAND card_stream)

add_verbs_test(card_ethernet ethernet.c connectx)
set_property(TEST card_ethernet@connectx APPEND PROPERTY
  ENVIRONMENT MFHCA_TEST_LINK=ethernet MFHCA_TEST_PORTS=2)

add_test(NAME card_serve COMMAND /usr/bin/python3
  "${CMAKE_CURRENT_SOURCE_DIR}/test_serve.py" "${MFHCA_BUILD_BINDIR}/mfhca")

# The sanitizers multiply the instructions to step through, and have rules of
# their own for locked memory and for forks among threads.
if(MFHCA_SANITIZE)
  return()
endif()
add_verbs_test(card_unusual unusual.c connectx arbel tavor)
add_verbs_test(card_interrupted interrupted.c connectx arbel tavor)
target_link_libraries(card_interrupted PRIVATE verbs_stepping)
add_verbs_test(card_invalidated invalidated.c connectx)
target_link_libraries(card_invalidated PRIVATE verbs_stepping)

# The card once more, as ThreadSanitizer must see all of it. It sees neither
# fences nor the copies that the compiler expands in line.
get_target_property(card_sources mfhca_card SOURCES)
list(TRANSFORM card_sources PREPEND "${PROJECT_SOURCE_DIR}/card/")
add_library(card_for_tsan STATIC ${card_sources})
target_include_directories(card_for_tsan PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_options(card_for_tsan PUBLIC -fsanitize=thread -fno-builtin
  PRIVATE $<$<C_COMPILER_ID:GNU>:-Wno-tsan>)
set_target_properties(card_for_tsan PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_link_options(card_for_tsan PUBLIC -fsanitize=thread)
add_executable(card_threads threads.c rig.c)
target_link_libraries(card_threads PRIVATE card_for_tsan PkgConfig::CMOCKA)
add_test(NAME card_threads COMMAND card_threads)
