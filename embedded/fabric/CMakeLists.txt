# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
add_library(mfhca_bus STATIC bus.c channel.c memory_file.c page_fault.c pin.c
  transfer.c view.c)
target_include_directories(mfhca_bus INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(mfhca_bus PUBLIC mfhca_card)

add_library(mfhca_fabric STATIC arena.c copiers.c fabric.c)
target_link_libraries(mfhca_fabric PUBLIC mfhca_bus)
