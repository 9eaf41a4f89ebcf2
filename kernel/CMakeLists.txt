# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# The driver as embedded mode and the unit tests run it, over embedded/linux.
add_library(mfhca_driver STATIC
  core/buddy.c core/cmd.c core/cq.c core/device.c core/eq.c core/event.c
  core/icm.c core/memfree.c core/mr.c core/mtt.c core/multicast.c
  core/numbers.c core/pool.c core/port.c core/profile.c core/qp.c core/queue.c
  core/ring.c core/srq.c core/table.c core/uar.c
  chips/arbel.c chips/arbel_path.c chips/arbel_qp.c chips/arbel_setup.c
  verbs/context.c verbs/device.c verbs/queues.c
  ../embedded/linux/probe.c)
target_include_directories(mfhca_driver PUBLIC .)
target_link_libraries(mfhca_driver PUBLIC mfhca_linux)
