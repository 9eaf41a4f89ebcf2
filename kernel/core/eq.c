// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <linux/interrupt.h>
#include <linux/log2.h>

#include "core/device.h"

/*
 * The device counts an entry as taken until it hears of the consumer index.
 * That is told at least this often, and every queue has as many to spare.
 */
#define CONSUMER_BATCH 128

#define NOP_MODIFIER 0x1f

/* Completion events are routed by their CQ's context instead. */
static const u64 event_masks[MFHCA_EQS] = {
	[MFHCA_EQ_ASYNC] =
		BIT_ULL(MFHCA_EVENT_PATH_MIGRATED) |
		BIT_ULL(MFHCA_EVENT_COMM_ESTABLISHED) |
		BIT_ULL(MFHCA_EVENT_SQ_DRAINED) |
		BIT_ULL(MFHCA_EVENT_CQ_ERROR) | BIT_ULL(MFHCA_EVENT_QP_FATAL) |
		BIT_ULL(MFHCA_EVENT_MIGRATION_FAILED) |
		BIT_ULL(MFHCA_EVENT_DEVICE_FATAL) |
		BIT_ULL(MFHCA_EVENT_PORT_CHANGE) |
		BIT_ULL(MFHCA_EVENT_QP_INVALID_REQUEST) |
		BIT_ULL(MFHCA_EVENT_QP_ACCESS_ERROR) |
		BIT_ULL(MFHCA_EVENT_SRQ_FATAL) | BIT_ULL(MFHCA_EVENT_LAST_WQE) |
		BIT_ULL(MFHCA_EVENT_SRQ_LIMIT),
	[MFHCA_EQ_COMMAND] = BIT_ULL(MFHCA_EVENT_COMMAND),
};

static irqreturn_t handle_interrupt(int irq, void *cookie)
{
	struct mfhca_eq *eq = cookie;
	const struct mfhca_chip *chip = eq->dev->chip;
	struct mfhca_eqe eqe;

	while (chip->take_event(eq, &eqe)) {
		if (++eq->consumer % CONSUMER_BATCH == 0)
			chip->update_eq(eq, false);
		mfhca_dispatch_event(eq->dev, &eqe);
	}
	chip->update_eq(eq, true);
	return IRQ_HANDLED;
}

static int create_eq(struct mfhca_dev *dev, enum mfhca_eq_role role)
{
	static const char *const names[] = { "completion", "async", "command" };
	u32 wanted = role == MFHCA_EQ_COMMAND ? MFHCA_CMD_SLOTS :
						dev->profile.eq_entries;
	struct mfhca_eq *eq = &dev->eqs[role];
	struct mfhca_context context = {};
	int err;

	eq->dev = dev;
	eq->role = role;
	eq->number = dev->limits.resources[MFHCA_EQC].reserved + role;
	eq->entries =
		roundup_pow_of_two(max_t(u32, wanted, 2 * CONSUMER_BATCH));
	snprintf(eq->name, sizeof(eq->name), "mfhca-%s@%s", names[role],
		 pci_name(dev->pdev));

	err = mfhca_table_get(&dev->tables[MFHCA_EQC], eq->number);
	if (err)
		return err;
	err = mfhca_ring_alloc(dev, &eq->ring, &dev->pd,
			       eq->entries * sizeof(struct mfhca_eqe),
			       MFHCA_ACCESS_LOCAL_WRITE);
	if (err)
		goto err_put_context;
	dev->chip->prepare_eq(eq);
	dev->chip->encode_eq(eq, &context);
	err = mfhca_cmd_write(dev, MFHCA_CMD_SW2HW_EQ, eq->number, &context,
			      sizeof(context));
	if (err)
		goto err_release_ring;
	err = request_irq(pci_irq_vector(dev->pdev, role), handle_interrupt, 0,
			  eq->name, eq);
	if (err)
		goto err_reclaim_eq;
	return 0;

err_reclaim_eq:
	mfhca_cmd_hw2sw(dev, MFHCA_CMD_HW2SW_EQ, eq->number);
err_release_ring:
	mfhca_ring_release(dev, &eq->ring);
err_put_context:
	mfhca_table_put(&dev->tables[MFHCA_EQC], eq->number);
	return err;
}

static void destroy_eq(struct mfhca_dev *dev, struct mfhca_eq *eq)
{
	free_irq(pci_irq_vector(dev->pdev, eq->role), eq);
	mfhca_cmd_hw2sw(dev, MFHCA_CMD_HW2SW_EQ, eq->number);
	mfhca_ring_release(dev, &eq->ring);
	mfhca_table_put(&dev->tables[MFHCA_EQC], eq->number);
}

static struct mfhca_cmd routing(const struct mfhca_eq *eq, u32 flags)
{
	return (struct mfhca_cmd){
		.opcode = MFHCA_CMD_MAP_EQ,
		.modifier = eq->number | flags,
		.in_value = event_masks[eq->role],
	};
}

/* Undoes the first @routed routings and the first @created queues. */
static void stop(struct mfhca_dev *dev, int created, int routed)
{
	mfhca_cmd_use_polling(dev);
	while (routed--) {
		struct mfhca_cmd cmd =
			routing(&dev->eqs[routed], MFHCA_INMOD_UNMAP_EQ);

		if (cmd.in_value)
			mfhca_cmd_reclaim(dev, &cmd);
	}
	while (created--)
		destroy_eq(dev, &dev->eqs[created]);
	pci_free_irq_vectors(dev->pdev);
}

int mfhca_events_start(struct mfhca_dev *dev)
{
	struct mfhca_cmd nop = {
		.opcode = MFHCA_CMD_NOP,
		.modifier = NOP_MODIFIER,
	};
	int created, routed = 0, err;

	err = pci_alloc_irq_vectors(dev->pdev, MFHCA_EQS, MFHCA_EQS,
				    PCI_IRQ_MSIX);
	if (err < 0)
		return err;

	for (created = 0; created < MFHCA_EQS; created++) {
		err = create_eq(dev, created);
		if (err)
			goto err_stop;
	}
	for (; routed < MFHCA_EQS; routed++) {
		struct mfhca_cmd cmd = routing(&dev->eqs[routed], 0);

		dev->chip->update_eq(&dev->eqs[routed], true);
		err = cmd.in_value ? mfhca_cmd_run(dev, &cmd) : 0;
		if (err)
			goto err_stop;
	}

	mfhca_cmd_use_events(dev);
	err = mfhca_cmd_run(dev, &nop);
	if (!err)
		return 0;

err_stop:
	stop(dev, created, routed);
	return err;
}

void mfhca_events_stop(struct mfhca_dev *dev)
{
	stop(dev, MFHCA_EQS, MFHCA_EQS);
}
