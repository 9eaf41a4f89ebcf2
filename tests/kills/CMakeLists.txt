# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
add_library(kills_observe STATIC observe.c)
target_include_directories(kills_observe PUBLIC ../verbs)
target_link_libraries(kills_observe PUBLIC verbs_fixture PkgConfig::JANSSON)
target_compile_definitions(kills_observe PRIVATE
  MFHCA_COMMAND="${MFHCA_BUILD_BINDIR}/mfhca")

# The rest step through instructions, or run stock programs.
if(MFHCA_SANITIZE)
  return()
endif()

pkg_check_modules(RDMACM REQUIRED IMPORTED_TARGET librdmacm)
add_executable(kills_orphans orphans.c)
target_link_libraries(kills_orphans PRIVATE kills_observe PkgConfig::RDMACM)

foreach(topic daemon)
  add_test(NAME kills_${topic} COMMAND /usr/bin/python3 -B
    "${CMAKE_CURRENT_SOURCE_DIR}/test_${topic}.py")
  set_tests_properties(kills_${topic} PROPERTIES TIMEOUT 600 ENVIRONMENT
    "MFHCA=${MFHCA_BUILD_BINDIR}/mfhca;PROGRAMS=${CMAKE_CURRENT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/programs")
endforeach()
