# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
foreach(program calls listings walkers)
  add_executable(paths_${program} ${program}.c)
  target_link_libraries(paths_${program} PRIVATE PkgConfig::CMOCKA)
  add_test(NAME paths_${program}
    COMMAND "${PROJECT_SOURCE_DIR}/tests/in-fabric" $<TARGET_FILE:mfhca>
      $<TARGET_FILE:paths_${program}>)
  set_tests_properties(paths_${program} PROPERTIES TIMEOUT 120)
endforeach()

# The rest run stock programs, or stand in for a part of the C library.
if(MFHCA_SANITIZE)
  return()
endif()

add_executable(paths_versions versions.c)
add_library(paths_old_dlsym MODULE old_dlsym.c)
add_library(paths_later_hook MODULE later_hook.c)

foreach(topic entry_points versions witnesses)
  add_test(NAME paths_${topic}
    COMMAND "${PROJECT_SOURCE_DIR}/tests/in-fabric" $<TARGET_FILE:mfhca>
      /usr/bin/python3 -B "${CMAKE_CURRENT_SOURCE_DIR}/test_${topic}.py")
  set_tests_properties(paths_${topic} PROPERTIES TIMEOUT 600 ENVIRONMENT
    "MFHCA_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/scripts")
endforeach()
