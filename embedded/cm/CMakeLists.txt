# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
add_library(mfhca_ib_cm STATIC ib_cm/format.c ib_cm/id.c ib_cm/path.c
  ib_cm/qp_attr.c ib_cm/receive.c ib_cm/send.c)
target_link_libraries(mfhca_ib_cm PUBLIC mfhca_mad)

add_library(mfhca_cma STATIC cma/address.c cma/bind.c cma/cma.c cma/connect.c
  cma/endpoint.c cma/fault.c cma/id.c cma/ip_header.c cma/listen.c cma/log.c
  cma/multicast.c cma/names.c cma/rejections.c cma/resolve.c cma/route.c cma/waits.c)
target_link_libraries(mfhca_cma PUBLIC mfhca_ib_cm)

add_library(mfhca_ucma STATIC ucma/channel.c ucma/connect.c ucma/context.c
  ucma/dispatch.c ucma/events.c ucma/explain.c ucma/handles.c ucma/multicast.c
  ucma/options.c ucma/query.c ucma/resolve.c ucma/view.c)
target_link_libraries(mfhca_ucma PUBLIC mfhca_cma)
