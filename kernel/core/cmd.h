/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The firmware's command interface. */
#ifndef MFHCA_CORE_CMD_H
#define MFHCA_CORE_CMD_H

#include <linux/completion.h>
#include <linux/mutex.h>
#include <linux/semaphore.h>
#include <linux/spinlock.h>
#include <mfhca/hw/cmd.h>

#define MFHCA_CMD_SLOTS 64

struct mfhca_dev;

struct mfhca_cmd {
	enum mfhca_opcode opcode;
	u8 op_modifier;
	u32 modifier;
	/* Each way, a mailbox's contents or, without a size, a bare value. */
	const void *in;
	size_t in_size;
	u64 in_value;
	void *out; /* NULL discards it */
	size_t out_size;
	u64 out_value;
};

/* Room for the context of any object on any chip. */
struct mfhca_context {
	__be32 words[128];
};

/* A command in flight. It brings its own mailboxes, so none allocates. */
struct mfhca_cmd_slot {
	void *mailboxes; /* input, then output */
	dma_addr_t bus;
	struct completion done;
	bool busy;
	bool awaits_event;
	u16 token; /* the slot's index, and above it a count of its uses */
	u8 status;
	u64 out_value;
};

struct mfhca_cmd_queue {
	struct mutex register_lock; /* never held while a command runs */
	bool toggle; /* of the last command, on a chip that echoes one */
	struct semaphore vacancies;
	bool event_driven;
	spinlock_t lock; /* for the slots' flags and tokens */
	struct mfhca_cmd_slot slots[MFHCA_CMD_SLOTS];
};

int mfhca_cmd_init(struct mfhca_dev *dev);
void mfhca_cmd_cleanup(struct mfhca_dev *dev);
/* Commands start out polled. Switch only while none is in flight. */
void mfhca_cmd_use_events(struct mfhca_dev *dev);
void mfhca_cmd_use_polling(struct mfhca_dev *dev);

/*
 * Sleeps until the command is done, and returns its status as an errno. A
 * time-out fails the device, and from then on every command gives -EIO.
 */
int mfhca_cmd_run(struct mfhca_dev *dev, struct mfhca_cmd *cmd);
/*
 * Runs a command that takes memory back from the device. If it fails, so does
 * the device: either way the caller may free the memory.
 */
void mfhca_cmd_reclaim(struct mfhca_dev *dev, struct mfhca_cmd *cmd);
/* Reclaims an EQ, a CQ or an SRQ. */
void mfhca_cmd_hw2sw(struct mfhca_dev *dev, enum mfhca_opcode opcode,
		     u32 number);

/* Both may be called from an interrupt. */
void mfhca_cmd_complete(struct mfhca_dev *dev, u16 token, u8 status,
			u64 out_value);
void mfhca_cmd_abort_all(struct mfhca_dev *dev);

static inline int mfhca_cmd_write(struct mfhca_dev *dev,
				  enum mfhca_opcode opcode, u32 modifier,
				  const void *in, size_t size)
{
	struct mfhca_cmd cmd = {
		.opcode = opcode,
		.modifier = modifier,
		.in = in,
		.in_size = size,
	};

	return mfhca_cmd_run(dev, &cmd);
}

static inline int mfhca_cmd_read(struct mfhca_dev *dev,
				 enum mfhca_opcode opcode, u32 modifier,
				 void *out, size_t size)
{
	struct mfhca_cmd cmd = {
		.opcode = opcode,
		.modifier = modifier,
		.out = out,
		.out_size = size,
	};

	return mfhca_cmd_run(dev, &cmd);
}

#endif
