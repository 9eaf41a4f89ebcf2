# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# A program's process takes no firmware from this archive.
add_library(mfhca_card STATIC
  clock.c doorbell.c handle.c model.c pause.c variant.c
  chips/connectx/contexts.c chips/connectx/cqe.c chips/connectx/diagnostics.c
  chips/connectx/management.c chips/connectx/extensions.c
  chips/connectx/port.c chips/connectx/queues.c
  chips/connectx/setup.c chips/connectx/sideband.c
  chips/infinihost/arbel.c chips/infinihost/arbel_queues.c
  chips/infinihost/contexts.c
  chips/infinihost/setup.c chips/infinihost/tavor.c
  chips/infinihost/tavor_queues.c
  diag/capture.c diag/frame.c diag/tap.c diag/tap_reader.c
  diag/control.c diag/dereg_warning.c diag/explain.c diag/fault.c diag/fault_calls.c
  diag/instrument_command.c diag/late_dma.c diag/log.c diag/names.c diag/rule.c
  diag/read_depth.c diag/rule_verbs.c diag/rule_words.c diag/sender.c
  diag/spelling.c diag/trace.c diag/violation.c diag/wr_id.c
  engine/atomic.c engine/batch.c engine/buffer.c engine/channel.c
  engine/completer.c engine/copy.c engine/cq.c engine/extensions.c engine/grh.c
  engine/holder.c engine/keys.c engine/lock.c engine/migration.c engine/mlx.c
  engine/pending.c engine/pkey.c engine/range_lock.c engine/rdma.c
  engine/receive.c engine/reject.c engine/requester.c engine/responder.c
  engine/send_queue.c engine/translation.c engine/wqe.c engine/xrc.c
  firmware/command.c firmware/device.c firmware/eq.c firmware/icm.c
  firmware/lifecycle.c firmware/mcg.c firmware/mpt.c firmware/object_commands.c
  firmware/port.c firmware/qp.c firmware/reset.c firmware/service.c
  firmware/setup.c firmware/takeover.c firmware/timers.c
  link/bounce.c link/burst.c link/delivery.c link/ethernet.c link/gid.c
  link/multicast.c link/stream.c link/switch.c link/transport.c
  mad/agent.c mad/counters.c mad/switch_agent.c mad/switch_port.c
  mad/switch_tables.c
  roce/arrival.c roce/completer.c roce/delivery.c roce/faults.c roce/icrc.c
  roce/lock.c roce/outbox.c roce/packet.c roce/requester.c roce/responder.c
  roce/response.c roce/transport.c roce/window.c)
target_include_directories(mfhca_card PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(mfhca_card PUBLIC Threads::Threads)

add_library(mfhca_resource_dump STATIC diag/resource_dump.c)
target_link_libraries(mfhca_resource_dump PUBLIC mfhca_card PkgConfig::JANSSON)
