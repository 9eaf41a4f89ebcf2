/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What the engine asks of a chip. */
#ifndef MFHCA_CARD_ENGINE_CHIP_H
#define MFHCA_CARD_ENGINE_CHIP_H

#include <mfhca/hw/wqe.h>

#include "cq.h"
#include "qp.h"

struct card_request;

/* What starts a send WQE, decoded. */
struct card_send_header {
	const char *wqe;
	const char *segments, *end; /* the rest of the WQE */
	__u32 flags; /* as the chip has them */
	__be32 immediate;
	__u8 opcode;
	bool signaled;
	bool solicited;
	bool fenced;
};

/* How one generation lays out what the engine reads and writes. */
struct card_chip {
	__u16 pci_device;
	__u8 key_shift; /* takes a key to its MR's index */
	bool invalidates; /* it knows a SEND with invalidation */
	bool srq_has_uar;

	void (*doorbell)(struct card *card, __u32 uar, unsigned int offset,
			 __u64 value);
	/* What the host has posted to a work queue, or consumed from a CQ. */
	__u32 (*read_db_record)(struct card *card,
				const struct card_ring *ring);

	/* How many WQEs follow the `posted` cursor; it may tell fewer. */
	__u32 (*count_sends)(struct card *card, struct card_qp *qp);
	/* Returns false if the posted WQE @index is out of reach or of size. */
	bool (*read_send_header)(struct card *card, const struct card_qp *qp,
				 __u32 index, struct card_send_header *header);
	/* Decodes the posted WQE at the request's index. Returns a syndrome. */
	__u8 (*read_send)(struct card *card, const struct card_qp *qp,
			  struct card_request *request);
	/*
	 * If set, an error CQE stands for a whole chain of WQEs. This drops the
	 * chain's WQEs beyond the `posted` cursor, and returns how many others
	 * it has.
	 */
	__u32 (*fail_sends)(struct card *card, struct card_qp *qp);
	/* If set, the ring is a chain, and this gives a posted WQE's offset. */
	__u32 (*locate_send)(const struct card_qp *qp, __u32 index);

	/* How many receive WQEs follow the done ones; it may tell fewer. */
	__u32 (*count_receives)(struct card *card, struct card_qp *qp);
	/* The scatter list of receive WQE @index, at its longest; or NULL. */
	const struct mfhca_data_seg *(*find_receive)(struct card *card,
						     const struct card_qp *qp,
						     __u32 index,
						     __u32 *segments);
	/* The index of the WQE that follows on an SRQ's list. */
	__u32 (*srq_link)(const struct card_ring *ring, const void *wqe);

	/* Writes all of a CQE but its owner bit; publish_cqe() sets that. */
	void (*write_cqe)(struct card *card, void *cqe,
			  const struct card_completion *completion, bool phase);
	void (*publish_cqe)(void *cqe, bool phase);
	/* Whether write_cqe() has run on this entry and publish_cqe() not. */
	bool (*cqe_unpublished)(const void *cqe, bool phase);
	/* If set, prepares a locked CQ for carrying on in another ring. */
	void (*leave_cq_ring)(struct card *card, struct card_cq *cq,
			      const struct card_ring *next);
};

extern const struct card_chip card_arbel, card_connectx, card_tavor;

#endif
