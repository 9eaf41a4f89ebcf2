// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <linux/delay.h>
#include <linux/io.h>
#include <linux/jiffies.h>

#include "core/device.h"

#define SLOT_MEMORY  (2 * MFHCA_MAILBOX_SIZE)
#define POLLED_TOKEN 0xffff

static int status_to_errno(u8 status)
{
	switch (status) {
	case MFHCA_STATUS_OK:
		return 0;
	case MFHCA_STATUS_BAD_PARAM:
	case MFHCA_STATUS_BAD_SIZE:
	case MFHCA_STATUS_BAD_QP_STATE:
		return -EINVAL;
	case MFHCA_STATUS_BAD_INDEX:
	case MFHCA_STATUS_BAD_RESOURCE:
	case MFHCA_STATUS_BAD_RES_STATE:
		return -EBADF;
	case MFHCA_STATUS_BUSY:
	case MFHCA_STATUS_REGION_BOUND:
		return -EBUSY;
	case MFHCA_STATUS_OVER_LIMIT:
	case MFHCA_STATUS_MEMORY_ERROR:
		return -ENOMEM;
	case MFHCA_STATUS_BAD_OPCODE:
		return -EOPNOTSUPP;
	case MFHCA_STATUS_BAD_SYS_STATE:
		return -ENXIO;
	case MFHCA_STATUS_BAD_SEGMENT:
		return -EFAULT;
	case MFHCA_STATUS_BAD_PACKET:
		return -EBADMSG;
	case MFHCA_STATUS_NO_CARD_MEMORY:
		return -ENODEV;
	default:
		return -EIO;
	}
}

static void __iomem *hcr_word(struct mfhca_dev *dev, size_t i)
{
	return dev->registers + MFHCA_REG_HCR + i * sizeof(__be32);
}

static void read_hcr(struct mfhca_dev *dev, struct mfhca_hcr *hcr,
		     const __be32 *word)
{
	size_t i = word - hcr->words;

	hcr->words[i] = cpu_to_be32(ioread32be(hcr_word(dev, i)));
}

/* Until the toggle echoes, a clear go bit may still be the last command's. */
static bool is_idle(const struct mfhca_dev *dev, const struct mfhca_hcr *hcr)
{
	return !MFHCA_GET(hcr, MFHCA_HCR_GO) &&
	       (!dev->chip->toggles_commands ||
		MFHCA_GET(hcr, CX_HCR_TOGGLE) == dev->cmd.toggle);
}

/* Waits for the firmware to clear the go bit, and leaves that word in @hcr. */
static int wait_for_register(struct mfhca_dev *dev, struct mfhca_hcr *hcr)
{
	const size_t last = ARRAY_SIZE(hcr->words) - 1;
	unsigned long start = jiffies;

	while (!mfhca_has_failed(dev)) {
		/* Sampled first, so that being preempted is not a time-out. */
		bool late = jiffies - start > dev->profile.command_timeout;

		read_hcr(dev, hcr, &hcr->words[last]);
		if (is_idle(dev, hcr))
			return 0;
		/* A read of a device that is gone gives all ones. */
		if (late || hcr->words[last] == cpu_to_be32(U32_MAX))
			return -ETIMEDOUT;
		usleep_range(20, 100);
	}
	return -EIO;
}

static int post(struct mfhca_dev *dev, const struct mfhca_cmd *cmd,
		const struct mfhca_cmd_slot *slot)
{
	bool event = dev->cmd.event_driven;
	struct mfhca_hcr hcr = {}, previous;
	size_t i;
	int err;

	MFHCA_SET64(&hcr, MFHCA_HCR_IN_PARAM,
		    cmd->in_size ? slot->bus : cmd->in_value);
	MFHCA_SET64(&hcr, MFHCA_HCR_OUT_PARAM,
		    cmd->out_size ? slot->bus + MFHCA_MAILBOX_SIZE : 0);
	MFHCA_SET(&hcr, MFHCA_HCR_IN_MODIFIER, cmd->modifier);
	MFHCA_SET(&hcr, MFHCA_HCR_TOKEN, event ? slot->token : POLLED_TOKEN);
	MFHCA_SET(&hcr, MFHCA_HCR_OPCODE, cmd->opcode);
	MFHCA_SET(&hcr, MFHCA_HCR_OP_MODIFIER, cmd->op_modifier);
	MFHCA_SET(&hcr, MFHCA_HCR_EVENT, event);
	MFHCA_SET(&hcr, MFHCA_HCR_GO, 1);

	mutex_lock(&dev->cmd.register_lock);
	err = wait_for_register(dev, &previous);
	dev->cmd.toggle ^= dev->chip->toggles_commands;
	MFHCA_SET(&hcr, CX_HCR_TOGGLE, dev->cmd.toggle);
	/* The accessor orders the mailbox and each word before the go bit. */
	for (i = 0; !err && i < ARRAY_SIZE(hcr.words); i++)
		iowrite32be(be32_to_cpu(hcr.words[i]), hcr_word(dev, i));
	mutex_unlock(&dev->cmd.register_lock);
	return err;
}

/* Only one polled command runs at a time, so the register is still its own. */
static int poll_for_result(struct mfhca_dev *dev, struct mfhca_cmd_slot *slot)
{
	struct mfhca_hcr hcr;
	int err;

	err = wait_for_register(dev, &hcr);
	if (err)
		return err;
	read_hcr(dev, &hcr, MFHCA_AT(&hcr, MFHCA_HCR_OUT_PARAM));
	read_hcr(dev, &hcr, MFHCA_AT(&hcr, MFHCA_HCR_OUT_PARAM) + 1);
	slot->out_value = MFHCA_GET64(&hcr, MFHCA_HCR_OUT_PARAM);
	slot->status = MFHCA_GET(&hcr, MFHCA_HCR_STATUS);
	return 0;
}

static int wait_for_event(struct mfhca_dev *dev, struct mfhca_cmd_slot *slot)
{
	return wait_for_completion_timeout(&slot->done,
					   dev->profile.command_timeout) ?
		       0 :
		       -ETIMEDOUT;
}

static struct mfhca_cmd_slot *take_slot(struct mfhca_cmd_queue *queue)
{
	struct mfhca_cmd_slot *slot = queue->slots;

	down(&queue->vacancies);
	spin_lock_irq(&queue->lock);
	while (slot->busy)
		slot++;
	slot->busy = true;
	slot->awaits_event = queue->event_driven;
	slot->token += MFHCA_CMD_SLOTS;
	reinit_completion(&slot->done);
	spin_unlock_irq(&queue->lock);
	return slot;
}

static void release_slot(struct mfhca_cmd_queue *queue,
			 struct mfhca_cmd_slot *slot)
{
	spin_lock_irq(&queue->lock);
	slot->busy = false;
	slot->awaits_event = false;
	spin_unlock_irq(&queue->lock);
	up(&queue->vacancies);
}

static int run_in_slot(struct mfhca_dev *dev, struct mfhca_cmd *cmd,
		       struct mfhca_cmd_slot *slot)
{
	int err;

	/* A command that timed out may yet read this slot's mailbox. */
	if (mfhca_has_failed(dev))
		return -EIO;
	/* The firmware may read more than we know of, and write less. */
	memset(slot->mailboxes, 0, MFHCA_MAILBOX_SIZE + cmd->out_size);
	if (cmd->in_size)
		memcpy(slot->mailboxes, cmd->in, cmd->in_size);

	err = post(dev, cmd, slot);
	if (!err)
		err = dev->cmd.event_driven ? wait_for_event(dev, slot) :
					      poll_for_result(dev, slot);
	if (err) {
		mfhca_fail(dev, "command %#x got no answer", cmd->opcode);
		return err;
	}
	if (slot->status) {
		dev_dbg(&dev->pdev->dev, "command %#x on %#x: status %#x\n",
			cmd->opcode, cmd->modifier, slot->status);
		return status_to_errno(slot->status);
	}

	if (cmd->out)
		memcpy(cmd->out, slot->mailboxes + MFHCA_MAILBOX_SIZE,
		       cmd->out_size);
	cmd->out_value = slot->out_value;
	return 0;
}

int mfhca_cmd_run(struct mfhca_dev *dev, struct mfhca_cmd *cmd)
{
	struct mfhca_cmd_slot *slot = take_slot(&dev->cmd);
	int err = run_in_slot(dev, cmd, slot);

	release_slot(&dev->cmd, slot);
	return err;
}

void mfhca_cmd_reclaim(struct mfhca_dev *dev, struct mfhca_cmd *cmd)
{
	int err = mfhca_cmd_run(dev, cmd);

	if (err)
		mfhca_fail(dev, "command %#x on %#x gave error %d", cmd->opcode,
			   cmd->modifier, err);
}

void mfhca_cmd_hw2sw(struct mfhca_dev *dev, enum mfhca_opcode opcode,
		     u32 number)
{
	struct mfhca_cmd cmd = {
		.opcode = opcode,
		.op_modifier = dev->chip->hw2sw_modifier,
		.modifier = number,
	};

	/* Nobody reads the context that may come back. */
	if (!(cmd.op_modifier & MFHCA_OPMOD_NO_OUTPUT))
		cmd.out_size = sizeof(struct mfhca_context);
	mfhca_cmd_reclaim(dev, &cmd);
}

static void wake(struct mfhca_cmd_slot *slot, u8 status, u64 out_value)
{
	if (!slot->awaits_event)
		return;
	slot->awaits_event = false;
	slot->status = status;
	slot->out_value = out_value;
	complete(&slot->done);
}

void mfhca_cmd_complete(struct mfhca_dev *dev, u16 token, u8 status,
			u64 out_value)
{
	struct mfhca_cmd_slot *slot = &dev->cmd.slots[token % MFHCA_CMD_SLOTS];
	unsigned long flags;

	spin_lock_irqsave(&dev->cmd.lock, flags);
	if (slot->token == token)
		wake(slot, status, out_value);
	spin_unlock_irqrestore(&dev->cmd.lock, flags);
}

void mfhca_cmd_abort_all(struct mfhca_dev *dev)
{
	unsigned long flags;
	int i;

	spin_lock_irqsave(&dev->cmd.lock, flags);
	for (i = 0; i < MFHCA_CMD_SLOTS; i++)
		wake(&dev->cmd.slots[i], MFHCA_STATUS_INTERNAL, 0);
	spin_unlock_irqrestore(&dev->cmd.lock, flags);
}

void mfhca_cmd_use_events(struct mfhca_dev *dev)
{
	dev->cmd.event_driven = true;
	sema_init(&dev->cmd.vacancies,
		  min_t(u32, dev->limits.commands, MFHCA_CMD_SLOTS));
}

void mfhca_cmd_use_polling(struct mfhca_dev *dev)
{
	dev->cmd.event_driven = false;
	sema_init(&dev->cmd.vacancies, 1);
}

int mfhca_cmd_init(struct mfhca_dev *dev)
{
	struct mfhca_cmd_queue *queue = &dev->cmd;
	struct mfhca_hcr hcr;
	int i;

	/* A reset clears the toggle, but embedded mode probes without one. */
	read_hcr(dev, &hcr, &hcr.words[ARRAY_SIZE(hcr.words) - 1]);
	queue->toggle = dev->chip->toggles_commands &&
			MFHCA_GET(&hcr, CX_HCR_TOGGLE);
	mutex_init(&queue->register_lock);
	spin_lock_init(&queue->lock);
	mfhca_cmd_use_polling(dev);

	for (i = 0; i < MFHCA_CMD_SLOTS; i++) {
		struct mfhca_cmd_slot *slot = &queue->slots[i];

		init_completion(&slot->done);
		slot->token = i;
		slot->mailboxes = dma_alloc_coherent(
			&dev->pdev->dev, SLOT_MEMORY, &slot->bus, GFP_KERNEL);
		if (!slot->mailboxes) {
			mfhca_cmd_cleanup(dev);
			return -ENOMEM;
		}
	}
	return 0;
}

void mfhca_cmd_cleanup(struct mfhca_dev *dev)
{
	struct mfhca_cmd_slot *slots = dev->cmd.slots;
	int i;

	for (i = 0; i < MFHCA_CMD_SLOTS && slots[i].mailboxes; i++)
		dma_free_coherent(&dev->pdev->dev, SLOT_MEMORY,
				  slots[i].mailboxes, slots[i].bus);
}
