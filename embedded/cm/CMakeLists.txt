# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
add_library(mfhca_cm STATIC
  address.c bind.c channel.c connection.c dispatch.c endpoint.c handles.c id.c
  multicast.c qp_attr.c query.c request.c route.c timer.c)
target_link_libraries(mfhca_cm PUBLIC mfhca_rdma)
