/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Watches commands on their way to the card, and tampers with them. */
#ifndef MFHCA_TESTS_DRIVER_SPY_H
#define MFHCA_TESTS_DRIVER_SPY_H

#include <stdatomic.h>

#include "card/control.h"
#include "core/cmd.h"

#define SPY_LOG_SIZE 256

struct spied_command {
	u16 opcode, token;
	u8 op_modifier;
	bool event;
	u32 modifier;
	u64 in_param;
};

struct spy {
	atomic_uint count;
	struct spied_command log[SPY_LOG_SIZE]; /* the first ones */
	struct spied_command last;

	/* The n-th command, of this opcode if set, only gives @status. */
	long fail_nth;
	u16 fail_opcode;
	u8 status;

	/* These run, but the driver is not told until spy_release(). */
	u16 hold_opcode;
	atomic_uint held;

	/* MAP_ICM and UNMAP_ICM succeed without reaching the card. */
	bool fake_icm;
	/* The command register reads as all ones. */
	bool unplugged;
	/* The last line that the driver had for its caller, and its topic. */
	char said[256];
	enum card_debug_flag topic;

	/* The register at this offset in BAR0 reads as one. */
	u32 taken_register;
};

extern struct spy spy;

void spy_reset(void);
void spy_fail(u16 opcode, long nth);
void spy_release(u16 token);
/* How many in the log have @opcode, and the place of the first. */
unsigned int spy_count(u16 opcode);
unsigned int spy_place(u16 opcode);
/* The input mailbox of the last command. */
const void *spy_mailbox(void);

#endif
