/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Requests whose copies share one call to the host. */
#ifndef MFHCA_CARD_LINK_BURST_H
#define MFHCA_CARD_LINK_BURST_H

#include "card/engine/batch.h"

/*
 * WRITEs or READs of one QP whose copies are made together, as one system call.
 * The responder stays locked from the first until they have been made.
 */
struct link_burst {
	struct card_qp *target; /* NULL until one has arrived */
	struct card *card; /* the target's */
	struct card_range_lock *range; /* or NULL */
	/* The responder's, from before the first. */
	__u32 psn;
	__u8 next_saved, saved_count;
	struct card_traffic traffic;
	struct card_batch batch;
};

void burst_start(struct link_burst *burst);
/* Locks the responder for the burst. False if it is busy, or another QP. */
bool burst_join(struct link_burst *burst, struct card *card,
		struct card_qp *qp);
/* These put a copy off. The first returns false if the range is busy. */
bool burst_add_write(struct link_burst *burst, const struct card_buffer *target,
		     const struct card_buffer *data);
void burst_add_read(struct link_burst *burst, const struct card_buffer *to,
		    const struct card_buffer *source);
/* Makes the copies. If one fails, it is as if no request had arrived. */
bool burst_end(struct link_burst *burst);

#endif
