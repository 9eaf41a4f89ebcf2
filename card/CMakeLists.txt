# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# A program's process takes only the engine from this archive.
add_library(mfhca_card STATIC
  infinihost/objects.c infinihost/qp.c infinihost/queues.c infinihost/setup.c
  connectx/cqe.c connectx/queues.c infinihost/arbel_queues.c
  infinihost/tavor_queues.c keys.c migration.c wqe.c xrc.c
  agent.c command.c counters.c cq.c eq.c firmware.c group.c icm.c lifecycle.c
  link.c lock.c memory.c mlx.c model.c multicast.c notify.c port.c rdma.c receive.c
  region.c requester.c responder.c service.c staging.c switch.c switch_agent.c)
target_include_directories(mfhca_card INTERFACE ${PROJECT_SOURCE_DIR})
target_link_libraries(mfhca_card PUBLIC Threads::Threads)

add_library(mfhca_vfio STATIC
  vfio/connection.c vfio/dma.c vfio/interrupt.c vfio/keeper.c vfio/message.c
  vfio/pci.c vfio/server.c)
target_link_libraries(mfhca_vfio PUBLIC mfhca_card)
