/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What the log and the fault rules call things. */
#ifndef MFHCA_CARD_DIAG_NAMES_H
#define MFHCA_CARD_DIAG_NAMES_H

#include <linux/types.h>

/* A table ends with a NULL name. */
struct card_name {
	const char *name;
	__u32 value;
};

extern const struct card_name command_names[], command_status_names[],
	event_names[], opcode_names[], qp_state_names[], syndrome_names[],
	transport_names[];

/* Gives "unknown" for a value that the table lacks. */
const char *name_of(const struct card_name *table, __u32 value);
/* "a" or "an", to go before the name of a WQE's opcode. */
const char *article_for(__u8 opcode);

#endif
