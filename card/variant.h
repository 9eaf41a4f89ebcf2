/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Ways in which adapters with one chip differ, and which a driver must cope
 * with. A card has any set of its chip's variants, and by default none.
 */
#ifndef MFHCA_CARD_VARIANT_H
#define MFHCA_CARD_VARIANT_H

#include "control.h"

enum card_variant {
	/* ConnectX */
	CARD_PRO = 1 << 0,
	CARD_ETHERNET_1 = 1 << 1,
	CARD_ETHERNET_2 = 1 << 2,
	CARD_VPI = 1 << 3,
	CARD_SENSING = 1 << 4,
	CARD_FDR = 1 << 5,
	CARD_FDR10 = 1 << 6,
	CARD_LANES = 1 << 7,
	CARD_PORT_EVENTS = 1 << 8,
	CARD_SECURE_HOST = 1 << 9,
	CARD_CONGESTION = 1 << 10,
	CARD_SYSTEM_EQS = 1 << 11,
	CARD_SIDEBAND = 1 << 12,
	CARD_DIRTY_ERRORS = 1 << 13,
	CARD_WHOLE_MAILBOXES = 1 << 14,

	/* InfiniHost, from bit 16 */
	CARD_HIDDEN_MEMORY = 1 << 16,
	CARD_WIPED_CONFIG = 1 << 17,
	CARD_COMPATIBLE = 1 << 18,
	CARD_KEPT_RECORDS = 1 << 19,
};

/*
 * Reads names such as "pro+fdr" for the chip @pci_device. Returns false, with a
 * complaint, if that chip lacks one of them.
 */
bool card_parse_variants(const char *text, __u16 pci_device, __u32 *variants,
			 char complaint[CARD_LINE_SIZE]);
/* Before a driver runs. Resets the card. */
void card_set_variants(struct card *card, __u32 variants);
/* Whether it has any of @variants. */
bool card_is(const struct card *card, __u32 variants);
/* The id that it has on PCI, which may not be that of its model. */
__u16 card_pci_device(const struct card *card);

#endif
