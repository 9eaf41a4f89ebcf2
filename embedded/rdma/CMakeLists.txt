# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
add_library(mfhca_rdma STATIC
  address.c advice.c cq.c dispatch.c event_file.c file.c leaks.c live_file.c memory.c
  multicast.c qp.c query.c srq.c sysfs.c sysfs_counters.c sysfs_files.c
  sysfs_hiding.c sysfs_pci.c watch.c xrc.c)
target_link_libraries(mfhca_rdma PUBLIC mfhca_driver mfhca_protocol)
