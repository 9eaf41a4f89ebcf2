/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The face that the driver shows to the RDMA core. */
#ifndef MFHCA_VERBS_VERBS_H
#define MFHCA_VERBS_VERBS_H

#include "compat.h"
#include "core/device.h"

struct mfhca_ucontext {
	struct ib_ucontext ib;
	struct mfhca_uar uar;
};

/* Fills in the operations that are not yet set. */
void mfhca_set_shared_ops(struct ib_device *device);

extern const struct ib_device_ops mfhca_context_ops, mfhca_queue_ops;

/* The UAR of the calling process; the kernel passes no @udata. */
static inline struct mfhca_uar *mfhca_caller_uar(struct mfhca_dev *dev,
						 struct ib_udata *udata)
{
	struct mfhca_ucontext *context =
		rdma_udata_to_drv_context(udata, struct mfhca_ucontext, ib);

	return udata ? &context->uar : &dev->uar;
}

/* The RDMA core's two copying functions leave the lengths to the driver. */
static inline int mfhca_read_request(struct ib_udata *udata, void *request,
				     size_t size)
{
	return udata->inlen < size ? -EINVAL :
				     ib_copy_from_udata(request, udata, size);
}

static inline int mfhca_write_reply(struct ib_udata *udata, void *reply,
				    size_t size)
{
	if (!udata)
		return 0;
	return udata->outlen < size ? -EINVAL :
				      ib_copy_to_udata(udata, reply, size);
}

#endif
