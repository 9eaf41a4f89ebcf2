# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
add_library(mfhca_daemon STATIC address_space.c announce.c backing.c
  capture.c client.c cm_file.c
  complain.c control.c daemon.c
  descriptor.c detach.c device_file.c devices.c hosts.c hotplug.c issm_file.c leaks.c lease.c
  liveness.c netdev.c netlink.c open_file.c pin.c place.c process.c run.c share.c show.c
  thread.c umad_file.c users.c)
target_link_libraries(mfhca_daemon PUBLIC mfhca_resource_dump mfhca_ucma mfhca_rdma
  mfhca_nldev mfhca_wire)
