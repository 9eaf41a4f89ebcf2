/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What the tests expect of each chip, and the little traffic that they need. */
#ifndef MFHCA_TESTS_DRIVER_CHIPS_H
#define MFHCA_TESTS_DRIVER_CHIPS_H

#include "process.h"

struct test_chip {
	u16 pci_device;
	const char *board, *hca_type;
	u64 firmware;
	u32 abi, max_message, max_inline;
	enum ib_mtu mtu;
	bool extended; /* it has the verbs that InfiniHost lacks */
	/* Ended by zero. A run of one opcode stands as one. */
	const u16 *bring_up, *removal;

	union request (*cq_request)(struct process *process, u32 n);
	union request (*srq_request)(struct process *process, u32 n);
	union request (*qp_request)(struct process *process, u32 n);
	union request (*resize_request)(struct process *process);

	/* These are for the kernel's queues, and work once on each. */
	void (*format_qp)(struct mfhca_qp *qp); /* optional */
	void (*post_receives)(struct mfhca_qp *qp, u32 count);
	/* The two segments of a WRITE are already in the first WQE. */
	void (*post_write)(struct mfhca_qp *qp, u32 units);
	void (*arm)(struct mfhca_cq *cq);
	/* A send's opcode, or -1 while the entry is the device's. */
	int (*opcode_in)(const void *entry);
};

/* The one that MFHCA_TEST_CARD names, or else ConnectX. */
const struct test_chip *chosen_chip(void);

#endif
