# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
add_library(umad_fixture STATIC fixture.c)
target_link_libraries(umad_fixture PUBLIC PkgConfig::CMOCKA PkgConfig::IBVERBS)
foreach(topic ethernet files rmpp subnet)
  add_executable(umad_${topic} ${topic}.c)
  target_link_libraries(umad_${topic} PRIVATE umad_fixture)
endforeach()

target_compile_definitions(umad_files PRIVATE MFHCA_COMMAND="${MFHCA_BUILD_BINDIR}/mfhca")
run_verbs_test(umad_files umad_files connectx)
run_verbs_test(umad_rmpp umad_rmpp connectx,tavor)
foreach(chip connectx arbel tavor)
  run_verbs_test(umad_subnet@${chip} umad_subnet ${chip})
endforeach()
run_verbs_test(umad_ethernet umad_ethernet connectx)
set_property(TEST umad_ethernet APPEND PROPERTY ENVIRONMENT MFHCA_TEST_LINK=ethernet)

# Stock programs are not built for the sanitizers.
if(MFHCA_SANITIZE)
  return()
endif()
set(fabrics connectx,tavor)
if(DEFINED ENV{MFHCA_TEST_FULL})
  list(APPEND fabrics arbel,connectx tavor,arbel)
endif()
foreach(cards IN LISTS fabrics)
  add_unprivileged_test(umad_tools@${cards} "MFHCA_TEST_CARD=${cards} MFHCA_TEST_PORTS=2 \
tests/in-fabric \"$MFHCA\" python3 tests/umad/test_tools.py")
endforeach()
