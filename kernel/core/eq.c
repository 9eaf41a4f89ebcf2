// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <linux/interrupt.h>
#include <linux/log2.h>

#include "compat.h"
#include "core/device.h"

/*
 * The device counts an entry as taken until it hears of the consumer index.
 * That is told at least this often, and every queue has as many to spare.
 */
#define CONSUMER_BATCH 128

#define NOP_MODIFIER 0x1f

/* EEC and ECC errors are only logged. */
#define ASYNC_EVENTS                                                       \
	(BIT_ULL(MFHCA_EVENT_PATH_MIGRATED) |                              \
	 BIT_ULL(MFHCA_EVENT_COMM_ESTABLISHED) |                           \
	 BIT_ULL(MFHCA_EVENT_SQ_DRAINED) | BIT_ULL(MFHCA_EVENT_CQ_ERROR) | \
	 BIT_ULL(MFHCA_EVENT_QP_FATAL) |                                   \
	 BIT_ULL(MFHCA_EVENT_MIGRATION_FAILED) |                           \
	 BIT_ULL(MFHCA_EVENT_DEVICE_FATAL) |                               \
	 BIT_ULL(MFHCA_EVENT_PORT_CHANGE) |                                \
	 BIT_ULL(MFHCA_EVENT_QP_INVALID_REQUEST) |                         \
	 BIT_ULL(MFHCA_EVENT_QP_ACCESS_ERROR) |                            \
	 BIT_ULL(MFHCA_EVENT_SRQ_FATAL) | BIT_ULL(MFHCA_EVENT_LAST_WQE) |  \
	 BIT_ULL(MFHCA_EVENT_SRQ_LIMIT) | BIT_ULL(MFHCA_EVENT_EEC_FATAL) | \
	 BIT_ULL(MFHCA_EVENT_ECC_ERROR))

/* Completion events are routed by their CQ's context instead. */
static u64 events_of(const struct mfhca_eq *eq)
{
	const struct mfhca_chip *chip = eq->dev->chip;
	u64 async = ASYNC_EVENTS;

	if (chip->choose_events)
		async = chip->choose_events(eq->dev, async);
	return (eq->vector == chip->async_eq ? async : 0) |
	       (eq->vector == chip->command_eq ? BIT_ULL(MFHCA_EVENT_COMMAND) :
						 0);
}

static bool drain(struct mfhca_eq *eq)
{
	const struct mfhca_chip *chip = eq->dev->chip;
	u32 start = eq->consumer;
	struct mfhca_eqe eqe;

	while (chip->take_event(eq, &eqe)) {
		if (++eq->consumer % CONSUMER_BATCH == 0)
			chip->update_eq(eq, false);
		mfhca_dispatch_event(eq->dev, &eqe);
	}
	chip->update_eq(eq, true);
	return eq->consumer != start;
}

static irqreturn_t handle_vector(int irq, void *eq)
{
	drain(eq);
	return IRQ_HANDLED;
}

static irqreturn_t handle_line(int irq, void *first_eq)
{
	struct mfhca_eq *eqs = first_eq;
	bool ours = false;
	u32 i;

	/* First, so that an event that comes meanwhile raises it again. */
	eqs->dev->chip->clear_intx(eqs->dev);
	for (i = 0; i < eqs->dev->eq_count; i++)
		ours |= drain(&eqs[i]);
	return ours ? IRQ_HANDLED : IRQ_NONE;
}

/* As many completion vectors as interrupts allow, and at least one. */
static int alloc_vectors(struct mfhca_dev *dev)
{
	const struct mfhca_table_layout *eqs =
		&dev->limits.resources[MFHCA_EQC];
	int others = dev->chip->async_eq == dev->chip->command_eq ? 1 : 2;
	int most = min_t(int, MFHCA_MAX_EQS, eqs->entries - eqs->reserved);
	int count = 0;

	most = min_t(int, most, others + dev->limits.completion_vectors);
	if (most <= others)
		return -ENODEV;
	if (!dev->profile.intx_only)
		count = pci_alloc_irq_vectors(dev->pdev, others + 1, most,
					      PCI_IRQ_MSIX);
	dev->uses_intx = count <= 0;
	dev->eq_count = dev->uses_intx ? others + 1 : count;
	dev->limits.completion_vectors = dev->eq_count - others;
	dev->ib.num_comp_vectors = dev->limits.completion_vectors;
	return dev->uses_intx ?
		       pci_alloc_irq_vectors(dev->pdev, 1, 1, PCI_IRQ_INTX) :
		       0;
}

static u32 count_vectors(const struct mfhca_dev *dev)
{
	return dev->uses_intx ? 1 : dev->eq_count;
}

static const char *role_of(const struct mfhca_eq *eq)
{
	if (eq->dev->uses_intx)
		return "intx";
	if (eq->vector == eq->dev->chip->async_eq)
		return "async";
	return events_of(eq) ? "command" : "completion";
}

static int attach_handler(struct mfhca_dev *dev, struct mfhca_eq *eq)
{
	bool line = dev->uses_intx;

	snprintf(eq->name, sizeof(eq->name), "mfhca-%s@%s", role_of(eq),
		 pci_name(dev->pdev));
	return request_irq(pci_irq_vector(dev->pdev, eq->vector),
			   line ? handle_line : handle_vector,
			   line ? IRQF_SHARED : 0, eq->name, eq);
}

static int create_eq(struct mfhca_dev *dev, u32 vector)
{
	struct mfhca_eq *eq = &dev->eqs[vector];
	u32 wanted = dev->profile.eq_entries;
	struct mfhca_context context = {};
	int err;

	eq->dev = dev;
	eq->vector = vector;
	eq->number = dev->limits.resources[MFHCA_EQC].reserved + vector;
	if (events_of(eq) == BIT_ULL(MFHCA_EVENT_COMMAND))
		wanted = MFHCA_CMD_SLOTS;
	eq->entries =
		roundup_pow_of_two(max_t(u32, wanted, 2 * CONSUMER_BATCH));

	err = mfhca_table_get(&dev->tables[MFHCA_EQC], eq->number);
	if (err)
		return err;
	err = mfhca_ring_alloc(dev, &eq->ring, &dev->pd,
			       eq->entries * sizeof(struct mfhca_eqe),
			       MFHCA_ACCESS_LOCAL_WRITE);
	if (err)
		goto err_put_context;
	if (dev->chip->prepare_eq)
		dev->chip->prepare_eq(eq);
	dev->chip->encode_eq(eq, &context);
	err = mfhca_cmd_write(dev, MFHCA_CMD_SW2HW_EQ, eq->number, &context,
			      sizeof(context));
	if (err)
		goto err_release_ring;
	return 0;

err_release_ring:
	mfhca_ring_release(dev, &eq->ring);
err_put_context:
	mfhca_table_put(&dev->tables[MFHCA_EQC], eq->number);
	return err;
}

static void destroy_eq(struct mfhca_dev *dev, struct mfhca_eq *eq)
{
	mfhca_cmd_hw2sw(dev, MFHCA_CMD_HW2SW_EQ, eq->number);
	mfhca_ring_release(dev, &eq->ring);
	mfhca_table_put(&dev->tables[MFHCA_EQC], eq->number);
}

static struct mfhca_cmd routing(const struct mfhca_eq *eq, u32 flags)
{
	return (struct mfhca_cmd){
		.opcode = MFHCA_CMD_MAP_EQ,
		.modifier = eq->number | flags,
		.in_value = events_of(eq),
	};
}

/* Undoes so many of the queues, the handlers and the routings. */
static void stop(struct mfhca_dev *dev, u32 created, u32 attached, u32 routed)
{
	mfhca_cmd_use_polling(dev);
	while (routed--) {
		struct mfhca_cmd cmd =
			routing(&dev->eqs[routed], MFHCA_INMOD_UNMAP_EQ);

		if (cmd.in_value)
			mfhca_cmd_reclaim(dev, &cmd);
	}
	while (attached--)
		free_irq(pci_irq_vector(dev->pdev, attached),
			 &dev->eqs[attached]);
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
	u32 created, attached = 0, routed = 0;
	int err;

	err = alloc_vectors(dev);
	if (err < 0)
		return err;

	for (created = 0; created < dev->eq_count; created++) {
		err = create_eq(dev, created);
		if (err)
			goto err_stop;
	}
	/* A shared line's handler may run at once, and looks at every queue. */
	for (; attached < count_vectors(dev); attached++) {
		err = attach_handler(dev, &dev->eqs[attached]);
		if (err)
			goto err_stop;
	}
	for (; routed < dev->eq_count; routed++) {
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
	stop(dev, created, attached, routed);
	return err;
}

void mfhca_events_stop(struct mfhca_dev *dev)
{
	stop(dev, dev->eq_count, count_vectors(dev), dev->eq_count);
}
