/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The operations that Tavor and Arbel share, or build theirs on. */
#ifndef MFHCA_CHIPS_INFINIHOST_H
#define MFHCA_CHIPS_INFINIHOST_H

#include <mfhca/hw/ih_context.h>
#include <mfhca/hw/ih_setup.h>

#include "chips/common.h"

/* The EQs that have a bit in the registers that arm them or name a cause. */
#define IH_EQS 32

enum ih_eq {
	IH_COMPLETION_EQ,
	IH_ASYNC_EQ,
	IH_COMMAND_EQ
};

/* infinihost.c */
int mfhca_ih_query_limits(struct mfhca_dev *dev, struct mfhca_dev_lim *box);
void mfhca_ih_encode_hca(const struct mfhca_dev *dev,
			 struct mfhca_init_hca *box);
void mfhca_ih_disable(struct mfhca_dev *dev);
int mfhca_ih_open_port(struct mfhca_dev *dev, u32 port);
void mfhca_ih_encode_mr(const struct mfhca_dev *dev, const struct mfhca_mr *mr,
			void *context);
void mfhca_ih_seal_group(struct mfhca_mgm *mgm, u32 members);
void mfhca_ih_prepare_eq(struct mfhca_eq *eq);
void mfhca_ih_encode_eq(const struct mfhca_eq *eq, struct mfhca_eqc *eqc);
bool mfhca_ih_take_event(struct mfhca_eq *eq, struct mfhca_eqe *copy);
void mfhca_ih_prepare_cq(struct mfhca_cq *cq);
void mfhca_ih_encode_cq(const struct mfhca_dev *dev, const struct mfhca_cq *cq,
			void *context);
void mfhca_ih_encode_resize(const struct mfhca_ring *ring, u32 entries,
			    void *context);
void mfhca_ih_encode_av(const struct mfhca_dev *dev, const struct mfhca_pd *pd,
			const struct rdma_ah_attr *attr, struct mfhca_av *av);

/* ih_qp.c */
u32 mfhca_ih_inline_in(enum mfhca_transport transport, u32 size);
void mfhca_ih_fit_caps(const struct mfhca_dev *dev, struct mfhca_qp *qp,
		       const struct ib_qp_cap *wanted);
/* Returns the QP's queue in the send scheduler, for the chip to put in. */
u32 mfhca_ih_encode_qp(const struct mfhca_dev *dev, const struct mfhca_qp *qp,
		       const struct mfhca_transition *transition,
		       struct mfhca_qp_mailbox *box);
void mfhca_ih_decode_qp(const struct mfhca_dev *dev, const struct mfhca_qp *qp,
			const void *context, struct ib_qp_attr *attr);

/* The start of either chip's table of operations. */
#define MFHCA_INFINIHOST_OPS                                                  \
	.qpn_mask = MFHCA_NUMBER_MASK, .cqn_mask = MFHCA_NUMBER_MASK,         \
	.pdn_mask = MFHCA_NUMBER_MASK, .special_qp_run = MFHCA_MAX_PORTS,     \
	.async_eq = IH_ASYNC_EQ, .command_eq = IH_COMMAND_EQ,                 \
	.completion_eq = IH_COMPLETION_EQ, .rings = &mfhca_rings_by_key,      \
	.open_port = mfhca_ih_open_port, .encode_mr = mfhca_ih_encode_mr,     \
	.seal_group = mfhca_ih_seal_group, .prepare_eq = mfhca_ih_prepare_eq, \
	.prepare_cq = mfhca_ih_prepare_cq,                                    \
	.resize_modifier = MFHCA_OPMOD_RESIZE,                                \
	.reset_modifier = MFHCA_OPMOD_ANY_STATE | MFHCA_OPMOD_NO_OUTPUT,      \
	.wants_origin_lid = true, .empties_groups = true,                     \
	.encode_resize = mfhca_ih_encode_resize,                              \
	.decode_qp = mfhca_ih_decode_qp, .encode_av = mfhca_ih_encode_av,     \
	.decode_av = mfhca_decode_av, .inline_in = mfhca_ih_inline_in

/* arbel_records.c */
extern const struct mfhca_record_ops mfhca_records_by_index;
/* A record of the kernel's, tagged for the queue of that @number. */
int mfhca_record_alloc(struct mfhca_dev *dev, enum arbel_record_type type,
		       u32 number, struct mfhca_record *record);
/* Also a process's. The device must have let go of the queue. */
void mfhca_record_release(struct mfhca_dev *dev, struct mfhca_uar *uar,
			  const struct mfhca_record *record);
void mfhca_remove_record_pages(struct mfhca_dev *dev, struct mfhca_uar *uar);

#endif
