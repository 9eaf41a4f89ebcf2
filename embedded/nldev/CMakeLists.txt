# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
add_library(mfhca_nldev STATIC attributes.c devices.c dispatch.c reply.c
  resources.c statistics.c)
target_link_libraries(mfhca_nldev PUBLIC mfhca_ucma mfhca_protocol)
