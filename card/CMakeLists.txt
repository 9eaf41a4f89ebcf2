# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# A program's process takes only the engine from this archive.
add_library(mfhca_card STATIC
  agent.c command.c command_watch.c control.c copy.c counters.c cq.c eq.c ethernet.c
  explain.c fault.c firmware.c group.c icm.c keys.c late.c lifecycle.c link.c
  lock.c log.c memory.c migration.c mlx.c model.c multicast.c names.c atomic.c burst.c clock.c completer.c delivery.c doorbell.c gid.c grh.c holder.c pending.c pkey.c reject.c send_queue.c timers.c transport.c violation.c
  objects.c pause.c port.c posted.c qp.c range_lock.c rdma.c receive.c
  region.c requester.c responder.c rule.c rule_words.c service.c
  setup.c spelling.c staging.c stream.c switch.c
  switch_agent.c takeover.c trace.c wqe.c xrc.c connectx/contexts.c connectx/cqe.c connectx/diagnostics.c
  connectx/port.c connectx/queues.c connectx/setup.c infinihost/arbel.c
  infinihost/arbel_queues.c infinihost/contexts.c infinihost/queues.c
  infinihost/setup.c infinihost/tavor.c infinihost/tavor_queues.c)
target_include_directories(mfhca_card INTERFACE ${PROJECT_SOURCE_DIR})
target_link_libraries(mfhca_card PUBLIC Threads::Threads)

add_library(mfhca_census STATIC census.c)
target_link_libraries(mfhca_census PUBLIC mfhca_card PkgConfig::JANSSON)

add_library(mfhca_vfio STATIC
  vfio/connection.c vfio/dma.c vfio/interrupt.c vfio/keeper.c vfio/message.c
  vfio/pci.c vfio/server.c)
target_link_libraries(mfhca_vfio PUBLIC mfhca_card)
