/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * What differs between generations. Core has validated every argument, and
 * zeroes a context before it is encoded.
 */
#ifndef MFHCA_CORE_CHIP_H
#define MFHCA_CORE_CHIP_H

#include "core/cmd.h"
#include "core/eq.h"
#include "core/queue.h"

struct mfhca_chip {
	const char *name;

	/* From reset to a running HCA, with the limits known; and back. */
	int (*start)(struct mfhca_dev *dev);
	void (*stop)(struct mfhca_dev *dev);
	int (*open_port)(struct mfhca_dev *dev, u32 port);

	u32 (*number_to_key)(u32 number);
	u32 (*key_to_number)(u32 key);
	void (*encode_mr)(const struct mfhca_dev *dev,
			  const struct mfhca_mr *mr, void *context);

	/* Gives every entry of a new ring to the device. */
	void (*prepare_eq)(struct mfhca_eq *eq);
	void (*encode_eq)(const struct mfhca_eq *eq, void *context);
	/* Copies the next entry, if there is one, and hands it back. */
	bool (*take_event)(struct mfhca_eq *eq, struct mfhca_eqe *copy);
	/* Tells the device the consumer index. */
	void (*update_eq)(struct mfhca_eq *eq, bool arm);
	void (*clear_intx)(struct mfhca_dev *dev);

	size_t cqe_size;
	void (*prepare_cq)(struct mfhca_cq *cq);
	void (*encode_cq)(const struct mfhca_dev *dev,
			  const struct mfhca_cq *cq, void *context);
	void (*encode_resize)(const struct mfhca_ring *ring, u32 entries,
			      void *context);

	struct mfhca_queue_layout (*lay_out_srq)(u32 requests, u32 sges);
	void (*encode_srq)(const struct mfhca_dev *dev,
			   const struct mfhca_srq *srq, void *context);
	u32 (*decode_srq_limit)(const void *context);

	/* Sets both layouts, and the capabilities that they really give. */
	void (*lay_out_qp)(const struct mfhca_dev *dev, struct mfhca_qp *qp,
			   const struct ib_qp_cap *wanted);
	void (*encode_qp)(const struct mfhca_dev *dev,
			  const struct mfhca_qp *qp,
			  const struct mfhca_transition *transition,
			  void *context);
	void (*decode_qp)(const struct mfhca_dev *dev,
			  const struct mfhca_qp *qp, const void *context,
			  struct ib_qp_attr *attr);

	void (*encode_av)(const struct mfhca_dev *dev,
			  const struct mfhca_pd *pd,
			  const struct rdma_ah_attr *attr, struct mfhca_av *av);
	void (*decode_av)(const struct mfhca_dev *dev,
			  const struct mfhca_av *av, struct rdma_ah_attr *attr);
};

extern const struct mfhca_chip mfhca_arbel;

#endif
