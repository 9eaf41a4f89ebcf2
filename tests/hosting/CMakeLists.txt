# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# One of these tests brings its own sanitizer, and the rest run stock programs.
if(MFHCA_SANITIZE)
  return()
endif()

add_library(hosting_common STATIC exchange.c filter.c)
target_link_libraries(hosting_common PUBLIC verbs_fixture)

foreach(program allocations children descriptors files paused reach refusing registration shares
    traffic)
  add_executable(hosting_${program} ${program}.c)
  target_link_libraries(hosting_${program} PRIVATE hosting_common)
endforeach()
foreach(program allocations traffic)
  add_executable(hosting_${program}_asan ${program}.c)
  target_link_libraries(hosting_${program}_asan PRIVATE hosting_common)
  target_compile_options(hosting_${program}_asan PRIVATE -fsanitize=address)
  target_link_options(hosting_${program}_asan PRIVATE -fsanitize=address)
endforeach()
add_executable(hosting_allocations_tsan allocations.c)
target_link_libraries(hosting_allocations_tsan PRIVATE hosting_common)
target_compile_options(hosting_allocations_tsan PRIVATE -fsanitize=thread)
target_link_options(hosting_allocations_tsan PRIVATE -fsanitize=thread)

function(add_hosting_test name command)
  add_test(NAME hosting_${name}
    COMMAND "${PROJECT_SOURCE_DIR}/tests/installed" "${PROJECT_BINARY_DIR}" "${command}")
  set_tests_properties(hosting_${name} PROPERTIES TIMEOUT 300)
endfunction()

set(in_fabric "tests/in-fabric \"$MFHCA\"")
foreach(program children descriptors reach shares)
  add_hosting_test(${program} "${in_fabric} hosting/hosting_${program}")
endforeach()
add_hosting_test(files "MFHCA_TEST_PORTS=2 ${in_fabric} hosting/hosting_files")
add_hosting_test(registration
  "for way in query list probe
  do ${in_fabric} hosting/hosting_registration $way
  done")
foreach(topic allocators containers tools)
  add_hosting_test(${topic} "python3 tests/hosting/test_${topic}.py")
endforeach()
# It changes users by itself, and so cannot start without privileges.
add_test(NAME hosting_linkage COMMAND /usr/bin/python3 -B
  "${CMAKE_CURRENT_SOURCE_DIR}/test_linkage.py")
set_tests_properties(hosting_linkage PROPERTIES TIMEOUT 300 ENVIRONMENT
  "MFHCA=${MFHCA_BUILD_BINDIR}/mfhca;CC=${CMAKE_C_COMPILER}")
add_hosting_test(refused
  "for topic in rdma retry staging
  do MFHCA_TEST_PORTS=2 hosting/hosting_refusing ${in_fabric} built/verbs_$topic
  done
  hosting/hosting_refusing ${in_fabric} built/on_demand")
