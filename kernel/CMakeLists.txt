# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# The driver as embedded mode and the unit tests run it, over embedded/linux.
add_library(mfhca_driver STATIC
  core/ah.c core/allocators.c core/buddy.c core/buf.c core/chip.c core/cmd.c
  core/cq.c core/device.c core/eq.c core/event.c core/icm.c
  core/memfree.c core/mr.c core/mtt.c core/multicast.c core/numbers.c
  core/pool.c core/port.c core/profile.c core/qp.c core/qp_attr.c core/queue.c
  core/refusal.c core/ring.c core/special_qps.c core/srq.c
  core/table.c core/uar.c core/xrcd.c core/zones.c
  chips/arbel.c chips/arbel_records.c
  chips/connectx.c chips/context.c chips/cx_event.c chips/cx_port.c chips/cx_qp.c
  chips/cx_records.c chips/cx_setup.c chips/ih_qp.c chips/infinihost.c chips/path.c
  chips/setup.c chips/tavor.c
  verbs/context.c verbs/device.c verbs/mlx4_abi.c verbs/mthca_abi.c
  verbs/optional.c verbs/queues.c
  kverbs/cq.c kverbs/device.c kverbs/mad.c kverbs/post.c kverbs/qp.c
  kverbs/special.c
  ../embedded/linux/hw_counters.c ../embedded/linux/on_demand.c
  ../embedded/linux/probe.c ../embedded/linux/restrack.c)
target_include_directories(mfhca_driver PUBLIC . PRIVATE kverbs)
target_link_libraries(mfhca_driver PUBLIC mfhca_linux)

set(MFHCA_KERNEL_DIR "" CACHE PATH "The kernel build directory for ib_mfhca.ko")
if(NOT MFHCA_KERNEL_DIR)
  message(STATUS "Leaving the kernel module out: MFHCA_KERNEL_DIR names no kernel headers")
elseif(NOT EXISTS "${MFHCA_KERNEL_DIR}/Module.symvers")
  message(WARNING "Leaving the kernel module out: ${MFHCA_KERNEL_DIR} has no kernel headers")
else()
  # Kbuild knows what is out of date, so this always runs.
  add_custom_target(ib_mfhca ALL
    COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/build-module" "${MFHCA_KERNEL_DIR}"
      "${PROJECT_BINARY_DIR}/module"
    VERBATIM)
endif()
