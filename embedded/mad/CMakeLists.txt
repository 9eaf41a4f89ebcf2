# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
add_library(mfhca_mad STATIC agent.c mad.c qps.c reassembly.c rmpp.c smi.c timer.c
  transaction.c umad.c worker.c)
target_link_libraries(mfhca_mad PUBLIC mfhca_driver)
