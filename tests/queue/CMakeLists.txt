# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB

set(provider "${PROJECT_SOURCE_DIR}/providers/mfhca")

foreach(topic send receive cq cqe tavor arbel connectx records)
  add_executable(queue_${topic} ${topic}.c)
  target_include_directories(queue_${topic} PRIVATE "${provider}")
  target_link_libraries(queue_${topic} PRIVATE PkgConfig::CMOCKA)
  add_test(NAME queue_${topic} COMMAND queue_${topic})
endforeach()

target_sources(queue_records PRIVATE
  "${provider}/buffer.c" "${provider}/records.c")
target_link_libraries(queue_records PRIVATE PkgConfig::IBVERBS Threads::Threads)
