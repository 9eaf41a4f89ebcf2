/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * A scene is a card that the driver has brought up, with live objects of every
 * kind, saved in a file. Addresses here are on its bus.
 */
#ifndef MFHCA_TESTS_FUZZ_SCENE_H
#define MFHCA_TESTS_FUZZ_SCENE_H

#include <mfhca/hw/cmd.h>
#include <mfhca/hw/regs.h>
#include <mfhca/queue/layout.h>

#include "card/card.h"
#include "fuzz.h"

#define RAM_SIZE  (32U << 20)
#define DATA_SIZE (4ULL * MFHCA_PAGE_SIZE)
#define DATA_IOVA 0x10000
/* Added to an address, this stands for the memory of another process. */
#define FAR	   (1ULL << 40)
#define SCENE_QKEY 0x11223344

/* A scene lacks those that its chip or its host cannot have. */
enum queue_name {
	RC_QP,
	RC_PEER, /* which has the SRQ */
	UC_QP,
	UD_QP,
	XRC_SENDER,
	KERNEL_QP,
	PORT_1_QP0,
	PORT_1_QP1,
	PORT_2_QP0,
	PORT_2_QP1,
	SENDERS,
	THE_SRQ = SENDERS,
	XRC_SRQ,
	THE_CQ,
	QUEUES
};

enum key_name {
	DATA_KEY,
	WINDOW_1_KEY,
	WINDOW_2_KEY,
	FAST_KEY,
	FOREIGN_KEY, /* of another process, for the pages around the data */
	KEYS
};

struct scene_queue {
	__u64 ring; /* zero if there is no such queue */
	__u32 size, number, uar;
	struct mfhca_queue_layout sq, rq; /* an SRQ has the second */
	__u64 records[2]; /* for sends and receives, or to arm and consume */
	__u32 tags[2];
	enum mfhca_transport transport;
	bool is_kernel;
};

/* A command, as a step. With a mailbox, the parameters count from that. */
struct command_step {
	__u64 in_param, out_param;
	__u32 in_modifier;
	__u16 opcode;
	__u8 op_modifier;
	__u8 flags;
};

#define COMMAND_WANTS_EVENT    1
#define COMMAND_REPEATS_TOGGLE 2

struct given_command {
	struct command_step step;
	struct bytes mailbox;
};

struct scene {
	const char *chip;
	bool is_guest, is_ethernet;

	/* The file has the switch, then the RAM, and then the firmware. */
	int file;
	__u64 ram;

	struct scene_queue queues[QUEUES];
	__u32 keys[KEYS];
	__u32 pd, cqe_size;
	__u64 data, mtt;
	__u8 gid[16], group[16];

	/* All that the driver gave until it unloaded; so many before saving. */
	struct given_command *commands;
	size_t command_count, commands_before;
};

/* Fills in all that follows the first three members. */
void scene_make(struct scene *scene);

#endif
