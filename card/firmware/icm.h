/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The host memory that the driver lends the card, and who uses each page. */
#ifndef MFHCA_CARD_FIRMWARE_ICM_H
#define MFHCA_CARD_FIRMWARE_ICM_H

#include "firmware.h"

#define CARD_FIRMWARE_PAGES 64
void *icm_require(struct card *card, __u64 address, __u32 length,
		  const char *what);
bool icm_ref(struct card *card, struct card_icm_refs *icm_refs, __u64 address,
	     __u32 length, const char *what);
void icm_unref(struct card *card, struct card_icm_refs *icm_refs);
void icm_count_refs(struct card *card, __u64 address, __u64 length, int change);
void ring_count_refs(struct card *card, const struct card_ring *ring,
		     int change);

#endif
