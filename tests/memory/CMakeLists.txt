# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# These need the C library's allocator, which the sanitizers replace.
if(MFHCA_SANITIZE)
  return()
endif()

add_library(memory_owner STATIC owner.c)
target_link_libraries(memory_owner PUBLIC verbs_fixture)

add_executable(memory_model model/calls.c model/frames.c model/requests.c
  model/steps.c)
target_link_libraries(memory_model PRIVATE verbs_fixture)
foreach(topic blocks shared shortage snapshots stale)
  add_executable(memory_${topic} ${topic}.c)
  target_link_libraries(memory_${topic} PRIVATE memory_owner)
endforeach()
target_link_libraries(memory_stale PRIVATE verbs_heard ${CMAKE_DL_LIBS})
add_library(memory_library MODULE library.c)
add_dependencies(memory_stale memory_library)
target_compile_definitions(memory_stale PRIVATE LIBRARY="$<TARGET_FILE:memory_library>")

# Options of `mfhca run` may follow.
function(run_memory_test name topic)
  set(log "${CMAKE_CURRENT_BINARY_DIR}/${name}.log")
  add_test(NAME ${name} COMMAND "${PROJECT_SOURCE_DIR}/tests/in-fabric"
    "${MFHCA_BUILD_BINDIR}/mfhca" --log "${log}" ${ARGN} $<TARGET_FILE:memory_${topic}>)
  set_tests_properties(${name} PROPERTIES TIMEOUT 900 ENVIRONMENT MFHCA_TEST_LOG=${log})
endfunction()

run_memory_test(memory_shared shared)
foreach(topic blocks model shortage snapshots stale)
  run_memory_test(memory_${topic} ${topic})
  run_memory_test(memory_${topic}@private ${topic} --private-memory)
endforeach()
