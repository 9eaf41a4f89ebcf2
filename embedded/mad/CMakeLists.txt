# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
add_library(mfhca_mad STATIC mad.c qp1.c timer.c worker.c)
target_link_libraries(mfhca_mad PUBLIC mfhca_driver)
