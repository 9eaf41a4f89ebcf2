# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
foreach(program listings)
  add_executable(paths_${program} ${program}.c)
  target_link_libraries(paths_${program} PRIVATE PkgConfig::CMOCKA)
  add_test(NAME paths_${program}
    COMMAND "${PROJECT_SOURCE_DIR}/tests/in-fabric" $<TARGET_FILE:mfhca>
      $<TARGET_FILE:paths_${program}>)
  set_tests_properties(paths_${program} PROPERTIES TIMEOUT 120)
endforeach()

# The rest run stock programs.
if(MFHCA_SANITIZE)
  return()
endif()

foreach(topic witnesses)
  add_test(NAME paths_${topic}
    COMMAND "${PROJECT_SOURCE_DIR}/tests/in-fabric" $<TARGET_FILE:mfhca>
      /usr/bin/python3 -B "${CMAKE_CURRENT_SOURCE_DIR}/test_${topic}.py")
  set_tests_properties(paths_${topic} PROPERTIES TIMEOUT 300)
endforeach()
