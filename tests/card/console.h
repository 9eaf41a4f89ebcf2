/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* A strict card with no driver, commanded by hand through its registers. */
#ifndef MFHCA_TESTS_CARD_CONSOLE_H
#define MFHCA_TESTS_CARD_CONSOLE_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>
#include <cmocka.h>

#include <mfhca/hw/cmd.h>
#include <mfhca/hw/eqe.h>
#include <mfhca/hw/regs.h>

#include "fabric.h"

#define PAGE MFHCA_PAGE_SIZE

extern struct fabric *fabric;
/* Each command clears the first and fills the second. */
extern void *mailbox, *answer;
extern bool toggle; /* of the last command */

void power_on(__u16 pci_device);
/* Fails if there was a violation that the test did not expect. */
int power_off(void **state);
void expect_violations(unsigned long count);

__u64 bus(const void *memory);
unsigned int run_with(enum mfhca_opcode opcode, __u8 op_modifier, __u64 in,
		      __u32 modifier);
unsigned int run(enum mfhca_opcode opcode, __u64 in, __u32 modifier);
unsigned int map(enum mfhca_opcode opcode, __u64 page, __u64 address);
/* Runs the firmware, and gives it the auxiliary pages for so much ICM. */
void start_firmware(__u64 icm_pages);
/* A command that reports through an EQ, which must have been mapped. */
void raise_event(void);

#endif
