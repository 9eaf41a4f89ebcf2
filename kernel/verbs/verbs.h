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

typedef int mfhca_queue_reader(struct ib_udata *udata,
			       struct mfhca_user_queue *user);

/* The driver's part of each command, as one family of providers sends it. */
struct mfhca_abi {
	u32 version;
	/* Takes the name of Linux's own driver, so that its provider binds. */
	void (*pose_as_stock)(struct mfhca_dev *dev);
	int (*describe_context)(const struct mfhca_dev *dev,
				struct ib_udata *udata);
	/* Optional, and only for a caller that has left room. */
	int (*describe_device)(const struct mfhca_dev *dev,
			       struct ib_udata *udata);
	/* These fill in all of @user but its UAR. */
	mfhca_queue_reader *read_cq, *read_resize, *read_srq, *read_qp;
};

extern const struct mfhca_abi mfhca_mthca_abi, mfhca_mlx4_abi;

static inline const struct mfhca_abi *mfhca_abi_of(const struct mfhca_dev *dev)
{
	return dev->chip->pci_device == MFHCA_PCI_CONNECTX ? &mfhca_mlx4_abi :
							     &mfhca_mthca_abi;
}

/* Fills in the operations that are not yet set, once the device has started. */
void mfhca_set_shared_ops(struct mfhca_dev *dev);
void mfhca_set_optional_ops(struct mfhca_dev *dev);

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

/* In both ABIs, the reply for a new PD, CQ or SRQ. */
static inline int mfhca_write_number(struct ib_udata *udata, u32 number)
{
	u32 reply[2] = { number };

	return mfhca_write_reply(udata, reply, sizeof(reply));
}

#endif
