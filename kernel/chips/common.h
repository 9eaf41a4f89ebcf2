/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What the generations have in common, for their operations to build on. */
#ifndef MFHCA_CHIPS_COMMON_H
#define MFHCA_CHIPS_COMMON_H

#include <linux/log2.h>
#include <mfhca/hw/context.h>
#include <mfhca/hw/setup.h>

#include "core/device.h"

/* Most limits are logarithms, and their fields allow more than 32 bits hold. */
#define MFHCA_LIMIT(box, field) (1U << min(MFHCA_GET(box, field), 31U))

/* setup.c. The mailboxes are the caller's, for the chip's own fields. */
void __iomem *mfhca_find_register(struct mfhca_dev *dev, u64 address,
				  size_t size);
int mfhca_query_firmware(struct mfhca_dev *dev, struct mfhca_fw *fw);
int mfhca_query_limits(struct mfhca_dev *dev, struct mfhca_dev_lim *box);
/* Once the chip has added its limits: checks them, and applies the profile. */
int mfhca_settle_limits(struct mfhca_dev *dev, const struct mfhca_dev_lim *box);
void mfhca_encode_hca(const struct mfhca_dev *dev, struct mfhca_init_hca *box);
int mfhca_open_hca(struct mfhca_dev *dev, const struct mfhca_init_hca *box);
void mfhca_close_hca(struct mfhca_dev *dev);
void mfhca_clear_intx(struct mfhca_dev *dev);

/* For the chips that keep their firmware and tables in the host. */
void mfhca_decode_memfree_limits(const struct mfhca_dev_lim *box,
				 struct mfhca_limits *limits);
int mfhca_start_memfree(struct mfhca_dev *dev, const struct mfhca_fw *fw,
			int (*find_limits)(struct mfhca_dev *dev),
			int (*open_hca)(struct mfhca_dev *dev));
void mfhca_stop_memfree(struct mfhca_dev *dev);

/* context.c */
void mfhca_encode_mpt(const struct mfhca_mr *mr, u64 mtt_base,
		      struct mfhca_mpt *mpt);
void mfhca_encode_qpc(const struct mfhca_dev *dev, const struct mfhca_qp *qp,
		      const struct mfhca_transition *transition,
		      struct mfhca_qp_mailbox *box, struct mfhca_qp_path *path);
void mfhca_encode_queue_sizes(const struct mfhca_qp *qp, struct mfhca_qpc *qpc);
void mfhca_decode_qpc(const struct mfhca_qpc *qpc,
		      const struct mfhca_qp_path *path,
		      struct ib_qp_attr *attr);

/* path.c. The first two leave out the SL, which has no common place. */
void mfhca_encode_path(const struct mfhca_dev *dev, u32 port,
		       const struct rdma_ah_attr *attr,
		       struct mfhca_qp_path *path);
void mfhca_decode_path(const struct mfhca_dev *dev, u32 port,
		       const struct mfhca_qp_path *path,
		       struct rdma_ah_attr *attr);
void mfhca_encode_av(const struct mfhca_dev *dev, const struct mfhca_pd *pd,
		     const struct rdma_ah_attr *attr, struct mfhca_av *av);
void mfhca_decode_av(const struct mfhca_dev *dev, const struct mfhca_av *av,
		     struct rdma_ah_attr *attr);

static inline bool mfhca_is_datagram(const struct mfhca_qp *qp)
{
	return qp->transport == MFHCA_UD || qp->transport == MFHCA_MLX;
}

static inline void mfhca_add_options(struct mfhca_qp_mailbox *box, u32 options)
{
	box->options |= cpu_to_be32(options);
}

/* Contexts give a stride as a power of two of WQE units. */
static inline u32 mfhca_log_units(const struct mfhca_queue_layout *layout)
{
	return layout->shift - ilog2(MFHCA_WQE_UNIT);
}

/* The bytes of a WQE that the device will read. */
static inline u32 mfhca_wqe_size(const struct mfhca_dev *dev,
				 const struct mfhca_queue_layout *layout)
{
	return min(1U << layout->shift, dev->limits.wqe_size);
}

/* How many SGEs a WQE holds, beside @overhead bytes. */
static inline u32 mfhca_sges_in(const struct mfhca_dev *dev,
				const struct mfhca_queue_layout *layout,
				u32 overhead)
{
	return min_t(u32,
		     (mfhca_wqe_size(dev, layout) - overhead) /
			     sizeof(struct mfhca_data_seg),
		     dev->limits.sges);
}

#endif
