/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The way from a command's ib_udata to its user context. */
#ifndef MFHCA_RDMA_UVERBS_IOCTL_H
#define MFHCA_RDMA_UVERBS_IOCTL_H

#include <rdma/ib_verbs.h>

/* Every ib_udata that the driver is given lies in one of these. */
struct uverbs_attr_bundle {
	struct ib_udata driver_udata;
	struct ib_ucontext *context;
};

static inline struct ib_ucontext *ib_udata_context(struct ib_udata *udata)
{
	return container_of(udata, struct uverbs_attr_bundle, driver_udata)
		->context;
}

#define rdma_udata_to_drv_context(udata, type, member) \
	((udata) ? container_of(ib_udata_context(udata), type, member) : NULL)

#endif
