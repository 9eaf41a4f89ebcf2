/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The parts of ConnectX's table of operations. */
#ifndef MFHCA_CHIPS_CONNECTX_H
#define MFHCA_CHIPS_CONNECTX_H

#include <mfhca/hw/cx_context.h>
#include <mfhca/hw/cx_setup.h>

#include "chips/common.h"

/* cx_setup.c */
int mfhca_cx_claim(void __iomem *registers);
void mfhca_cx_unclaim(void __iomem *registers);
int mfhca_cx_start(struct mfhca_dev *dev);

/* cx_event.c */
u64 mfhca_cx_choose_events(const struct mfhca_dev *dev, u64 usual);
bool mfhca_cx_handle_event(struct mfhca_dev *dev, const struct mfhca_eqe *eqe);
void mfhca_cx_follow_up(struct mfhca_dev *dev);

/* cx_port.c */
int mfhca_cx_query_ports(struct mfhca_dev *dev,
			 const struct mfhca_dev_lim *chip);
int mfhca_cx_set_up_port(struct mfhca_dev *dev, u32 port);
int mfhca_cx_open_port(struct mfhca_dev *dev, u32 port);
void mfhca_cx_describe_node(struct mfhca_dev *dev);
int mfhca_cx_query_link(struct mfhca_dev *dev, u32 port, bool *up);
int mfhca_cx_set_gids(struct mfhca_dev *dev, u32 port,
		      const struct ib_gid_attr *table, u32 count);

/* cx_qp.c */
int mfhca_cx_lay_out_qp(const struct mfhca_dev *dev, struct mfhca_qp *qp,
			const struct ib_qp_cap *wanted,
			const struct mfhca_user_queue *user);
void mfhca_cx_prepare_target(struct mfhca_qp *qp);
void mfhca_cx_encode_qp(const struct mfhca_dev *dev, const struct mfhca_qp *qp,
			const struct mfhca_transition *transition,
			void *context);
void mfhca_cx_decode_qp(const struct mfhca_dev *dev, const struct mfhca_qp *qp,
			const void *context, struct ib_qp_attr *attr);

/* Tells a queue's context where the ring's translations are. */
static inline void cx_encode_pages(const struct mfhca_ring *ring, __be32 *words)
{
	struct cx_pages *pages = (struct cx_pages *)words;
	u64 offset = mfhca_mtt_offset(&ring->mtt);

	MFHCA_SET(pages, CX_PAGES_LOG_SIZE,
		  ring->mtt.page_shift - MFHCA_PAGE_SHIFT);
	MFHCA_SET(pages, CX_PAGES_MTT_HIGH, offset >> 32);
	MFHCA_SET(pages, CX_PAGES_MTT_LOW, offset & U32_MAX);
}

/* cx_records.c */
extern const struct mfhca_record_ops mfhca_records_by_address;
/* A record of the kernel's, zeroed, of order 0 or 1. */
int mfhca_directory_alloc(struct mfhca_dev *dev, unsigned int order,
			  struct mfhca_record *record);
/* Also a process's. The device must have let go of the queue. */
void mfhca_directory_release(struct mfhca_dev *dev, struct mfhca_uar *uar,
			     const struct mfhca_record *record);

#endif
