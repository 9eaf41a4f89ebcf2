/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The parts of Arbel's operations table. Tavor can share those named ih_. */
#ifndef MFHCA_CHIPS_ARBEL_H
#define MFHCA_CHIPS_ARBEL_H

#include "core/device.h"

/* arbel_setup.c */
int mfhca_arbel_start(struct mfhca_dev *dev);
void mfhca_arbel_stop(struct mfhca_dev *dev);
int mfhca_ih_open_port(struct mfhca_dev *dev, u32 port);

/* arbel_qp.c */
void mfhca_arbel_lay_out_qp(const struct mfhca_dev *dev, struct mfhca_qp *qp,
			    const struct ib_qp_cap *wanted);
void mfhca_arbel_encode_qp(const struct mfhca_dev *dev,
			   const struct mfhca_qp *qp,
			   const struct mfhca_transition *transition,
			   void *context);
void mfhca_arbel_decode_qp(const struct mfhca_dev *dev,
			   const struct mfhca_qp *qp, const void *context,
			   struct ib_qp_attr *attr);

/* arbel_path.c */
struct mfhca_qp_path;

void mfhca_arbel_encode_path(const struct mfhca_dev *dev, u32 port,
			     const struct rdma_ah_attr *attr,
			     struct mfhca_qp_path *path);
void mfhca_arbel_decode_path(const struct mfhca_dev *dev, u32 port,
			     const struct mfhca_qp_path *path,
			     struct rdma_ah_attr *attr);
void mfhca_arbel_encode_av(const struct mfhca_dev *dev,
			   const struct mfhca_pd *pd,
			   const struct rdma_ah_attr *attr,
			   struct mfhca_av *av);
void mfhca_arbel_decode_av(const struct mfhca_dev *dev,
			   const struct mfhca_av *av,
			   struct rdma_ah_attr *attr);

/* Contexts give a stride as a power of two of WQE units. */
static inline u32 ih_log_units(const struct mfhca_queue_layout *layout)
{
	return layout->shift - ilog2(MFHCA_WQE_UNIT);
}

#endif
