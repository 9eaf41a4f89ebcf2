# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
add_library(mfhca_linux STATIC
  bitmap.c cache.c debug.c
  dma.c gids.c ib_device.c machine.c memory.c pci.c qp_transitions.c sched.c
  umem.c xarray.c)
target_include_directories(mfhca_linux PUBLIC include . ..)
target_link_libraries(mfhca_linux PUBLIC mfhca_fabric mfhca_netns Threads::Threads)
