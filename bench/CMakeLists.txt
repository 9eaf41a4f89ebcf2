# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
add_library(bench_common STATIC common.c endpoint.c)
target_link_libraries(bench_common PUBLIC PkgConfig::IBVERBS Threads::Threads)

foreach(program floor growth instructions memory sockets whole_send)
  add_executable(${program} ${program}.c)
  target_link_libraries(${program} PRIVATE bench_common)
endforeach()
