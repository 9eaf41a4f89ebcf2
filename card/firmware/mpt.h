/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Entries of the MPT, and the rings that lie in them. */
#ifndef MFHCA_CARD_FIRMWARE_MPT_H
#define MFHCA_CARD_FIRMWARE_MPT_H

#include "firmware.h"

int mr_open(struct card *card, struct card_mr *mr,
	    const struct card_mr *fields);
int mr_close(struct card *card, struct card_mr *mr);
bool ring_map(struct card *card, struct card_ring *ring, __u64 mtt,
	      unsigned int page_shift, __u32 start);
bool ring_place(struct card *card, struct card_ring *ring, __u32 pd, __u32 key,
		__u64 address, unsigned int access);
bool ring_fits(const struct card *card, const struct card_ring *ring);

#endif
