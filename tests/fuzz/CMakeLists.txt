# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
option(MFHCA_LIBFUZZER "Link the fuzz targets to libFuzzer, as scripts/fuzz does" OFF)

add_library(fuzzing STATIC input.c mutate.c)
target_link_libraries(fuzzing PUBLIC PkgConfig::CMOCKA)
add_library(fuzzing_long OBJECT libfuzzer.c)
add_library(fuzzing_quick OBJECT quick.c)
if(MFHCA_LIBFUZZER)
  # The way that an input was made says nothing of the product.
  target_compile_options(fuzzing PRIVATE -fno-sanitize=fuzzer-no-link)
  target_compile_options(fuzzing_long PRIVATE -fno-sanitize=fuzzer-no-link)
  target_link_options(fuzzing_long INTERFACE -fsanitize=fuzzer)
endif()

# Builds a target on the libraries that follow. Its quick form runs so many
# mutants, and only where the sanitizers can see what they do.
function(add_fuzz_target name mutants)
  add_executable(fuzz_${name} ${name}.c)
  target_link_libraries(fuzz_${name} PRIVATE fuzzing ${ARGN}
    fuzzing_$<IF:$<BOOL:${MFHCA_LIBFUZZER}>,long,quick>)
  if(MFHCA_SANITIZE AND NOT MFHCA_LIBFUZZER)
    add_test(NAME fuzz_${name} COMMAND fuzz_${name} ${mutants})
    set_tests_properties(fuzz_${name} PROPERTIES TIMEOUT 300)
  endif()
endfunction()

add_fuzz_target(rules 10000 mfhca_card)

add_fuzz_target(packets 5000 roce_rig)

add_library(fuzzing_stage STATIC scene.c snapshot.c stage.c traffic.c)
target_link_libraries(fuzzing_stage PUBLIC fuzzing driver_harness)
target_link_options(fuzzing_stage INTERFACE LINKER:--wrap=card_now)
set_source_files_properties(traffic.c PROPERTIES
  INCLUDE_DIRECTORIES "${PROJECT_SOURCE_DIR}/providers/mfhca")

add_fuzz_target(commands 1000 fuzzing_stage)
add_fuzz_target(work 1000 fuzzing_stage)
add_fuzz_target(mads 1000 fuzzing_stage)
add_fuzz_target(vfio 1000 fuzzing_stage mfhca_vfio)
target_link_options(fuzz_vfio PRIVATE LINKER:--wrap=munmap)

add_fuzz_target(requests 5000 mfhca_ioctl mfhca_nldev mfhca_ucma mfhca_rdma)
target_sources(fuzz_requests PRIVATE ioctl.c netlink.c rdma_cm.c uverbs.c)
target_link_options(fuzz_requests PRIVATE
  LINKER:--wrap=netns_route,--wrap=card_violation
  LINKER:--wrap=read_jiffies)
if(TEST fuzz_requests)
  add_test(NAME fuzz_requests_on_ethernet COMMAND fuzz_requests 3000)
  set_tests_properties(fuzz_requests_on_ethernet PROPERTIES TIMEOUT 300
    ENVIRONMENT MFHCA_TEST_LINK=ethernet)
endif()

add_fuzz_target(umad 300 mfhca_mad)
target_link_options(fuzz_umad PRIVATE LINKER:--wrap=read_jiffies)

add_fuzz_target(completions 5000 provider_mock)
add_dependencies(fuzz_completions mfhca_provider)
