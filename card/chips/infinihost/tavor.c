// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Tavor's firmware. Its own memory takes the place of ICM, and is all mapped
 * while it is enabled.
 */
#include <string.h>

#include "card/diag/violation.h"
#include "card/firmware/mpt.h"
#include "card/firmware/port.h"
#include "card/mad/agent.h"
#include "card/variant.h"
#include "infinihost.h"

#define FIRMWARE_SIZE (1U << 20)
#define LOG_AVS	      17
/* A key is its MPT index, so MFHCA_LKEY_END's index must be reserved. */
#define LOG_RESERVED_MPTS 9
_Static_assert(MFHCA_LKEY_END < 1 << LOG_RESERVED_MPTS, "end key in use");

static __u64 memory_end(const struct card *card)
{
	return card->memory.bus + card->memory.size;
}

static void map_memory(struct card *card, bool mapped)
{
	__u32 pages = (card->memory.size - FIRMWARE_SIZE) / MFHCA_PAGE_SIZE;

	for (__u64 page = 0; page < pages; page++)
		atomic_store_explicit(
			&card->state->icm[page],
			mapped ? (card->memory.bus + page * MFHCA_PAGE_SIZE) |
					 1 :
				 0,
			memory_order_release);
	card->firmware->icm_used = pages;
	card->firmware->stage = mapped ? CARD_SIZED : CARD_OFF;
}

static int enable(struct card *card, struct card_command *command)
{
	map_memory(card, true);
	command->out_param = 0;
	return MFHCA_STATUS_OK;
}

static int disable(struct card *card, struct card_command *command)
{
	map_memory(card, false);
	return MFHCA_STATUS_OK;
}

static int query_firmware(struct card *card, struct card_command *command)
{
	struct mfhca_fw *out = command->out;

	setup_report_firmware(card, out);
	if (card_is(card, CARD_COMPATIBLE)) {
		MFHCA_SET(out, MFHCA_FW_MAJOR, 4);
		MFHCA_SET(out, MFHCA_FW_MINOR, 8);
		MFHCA_SET(out, MFHCA_FW_SUBMINOR, 200);
	}
	MFHCA_SET64(out, TAVOR_FW_START, memory_end(card) - FIRMWARE_SIZE);
	MFHCA_SET64(out, TAVOR_FW_END, memory_end(card) - 1);
	return MFHCA_STATUS_OK;
}

static int query_memory(struct card *card, struct card_command *command)
{
	struct tavor_memory *out = command->out;

	MFHCA_SET64(out, TAVOR_MEMORY_START, card->memory.bus);
	MFHCA_SET64(out, TAVOR_MEMORY_END, memory_end(card) - 1);
	MFHCA_SET(out, TAVOR_MEMORY_HIDDEN, card_is(card, CARD_HIDDEN_MEMORY));
	return MFHCA_STATUS_OK;
}

static int query_limits(struct card *card, struct card_command *command)
{
	struct mfhca_dev_lim *out = command->out;

	ih_report_limits(card, out);
	MFHCA_SET(out, MFHCA_LIM_LOG_RSVD_MPTS, LOG_RESERVED_MPTS);
	MFHCA_SET(out, TAVOR_LIM_LOG_AVS, LOG_AVS);
	MFHCA_SET(out, MFHCA_LIM_RATES, (2 << TAVOR_RATE_1X) - 1);
	return MFHCA_STATUS_OK;
}

static int query_adapter(struct card *card, struct card_command *command)
{
	struct mfhca_board *out = command->out;

	MFHCA_SET(out, TAVOR_ADAPTER_VENDOR, CARD_VENDOR_OUI);
	MFHCA_SET(out, TAVOR_ADAPTER_DEVICE, card_pci_device(card));
	MFHCA_SET(out, TAVOR_ADAPTER_REVISION, card_model(card)->revision);
	return setup_query_adapter(card, command);
}

static int init_hca(struct card *card, struct card_command *command)
{
	return ih_open(card, command->in);
}

static int write_mtt(struct card *card, struct card_command *command)
{
	const struct tavor_mtt_mailbox *in = command->in;
	__u64 size = command->in_modifier * sizeof(in->entries[0]);
	__u64 start;

	if (size > sizeof(in->entries))
		return MFHCA_STATUS_BAD_PARAM;
	start = icm_address(card, mfhca_from_be64(in->address));
	if (start > card->memory.size - FIRMWARE_SIZE - size)
		return MFHCA_STATUS_BAD_PARAM;
	memcpy(card_memory(card) + start, in->entries, size);
	return MFHCA_STATUS_OK;
}

/* Each of the two cause registers has EQs 0 to 31 in its second word. */
static __u32 read_register(struct card *card, __u64 offset)
{
	return offset == TAVOR_REG_EQ_CAUSE + sizeof(__u32) ?
		       card->firmware->fired_eqs :
		       0;
}

static bool write_register(struct card *card, __u64 offset, __u32 value)
{
	if (offset == TAVOR_REG_EQ_CLEAR_CAUSE + sizeof(value))
		card->firmware->fired_eqs &= ~value;
	return offset - TAVOR_REG_EQ_CLEAR_CAUSE < 2 * sizeof(value);
}

static bool is_eq_doorbell(__u64 offset)
{
	return offset % MFHCA_PAGE_SIZE == TAVOR_EQ_DOORBELL;
}

static void ring_eq(struct card *card, __u32 uar, unsigned int offset,
		    __u64 value)
{
	__u32 command = mfhca_unpack(TAVOR_EQ_COMMAND, value >> 32);
	__u32 number = mfhca_unpack(TAVOR_EQ_NUMBER, value >> 32);
	struct card_eq *eq = eq_for_doorbell(card, number, uar);

	if (!eq)
		return;
	if (command == TAVOR_EQ_ARM)
		eq_arm(card, eq);
	else if (command == TAVOR_EQ_SET_CONSUMER)
		eq_set_consumer(eq, value);
	/* A CQ has disarmed itself by the time that its event can be read. */
	else if (command != TAVOR_EQ_DISARM_CQ)
		card_violation(card, "EQ %u got the unknown command %u", number,
			       command);
}

static int read_eq(struct card *card, const struct mfhca_eqc *context,
		   struct card_eq *eq)
{
	eq->uar = MFHCA_GET(context, TAVOR_EQC_UAR);
	eq->index_mask = (1U << eq->ring.log_size) - 1;
	return ih_read_eq(card, context, eq, MFHCA_GET(context, TAVOR_EQC_PD));
}

static int read_srq(struct card *card, const void *mailbox,
		    struct card_srq *srq)
{
	const struct tavor_srqc *context = mailbox;
	__u32 units = MFHCA_GET(context, TAVOR_SRQC_UNITS);
	struct card_ring *ring = &srq->ring;

	if (__builtin_popcount(units) != 1)
		return MFHCA_STATUS_BAD_PARAM;
	srq->pd = MFHCA_GET(context, TAVOR_SRQC_PD);
	srq->uar = MFHCA_GET(context, TAVOR_SRQC_UAR);
	srq->limit = MFHCA_GET(context, TAVOR_SRQC_LIMIT);
	ring->log_size = CARD_LOG_CHAIN;
	ring->log_stride = __builtin_ctz(units) + CARD_LOG_WQE_UNIT;
	if (ring->log_stride < IH_MIN_WQE_SHIFT ||
	    !ring_place(card, ring, srq->pd,
			MFHCA_GET(context, TAVOR_SRQC_LKEY),
			MFHCA_GET64(context, TAVOR_SRQC_START) - units,
			MFHCA_ACCESS_LOCAL_READ))
		return MFHCA_STATUS_BAD_PARAM;
	return MFHCA_STATUS_OK;
}

static void write_srq_limit(void *context, __u16 limit)
{
	MFHCA_SET((struct tavor_srqc *)context, TAVOR_SRQC_LIMIT, limit);
}

/* Links and doorbells give each WQE's offset in the MR, and its size. */
static int read_qp(struct card *card, const struct mfhca_qpc *context,
		   struct card_qp *qp, struct card_qp_config *config)
{
	config->sq.log_size = CARD_LOG_CHAIN;
	config->sq.log_stride = IH_MIN_WQE_SHIFT;
	config->rq = config->sq;
	return ih_read_qp(card, context, qp, config, 0, 0);
}

static const struct card_contexts tavor_contexts = {
	IH_CONTEXTS,
	.read_eq = read_eq,
	.read_cq = ih_read_cq,
	.read_srq = read_srq,
	.write_srq_limit = write_srq_limit,
	.srq_size = sizeof(struct tavor_srqc),
	.read_qp = read_qp,
};

static const struct card_handler handlers[] = {
	COMMAND(SYS_EN, enable, WHEN(OFF, OFF)),
	COMMAND(SYS_DIS, disable, WHEN(SIZED, SIZED)),
	COMMAND(QUERY_FW, query_firmware, WHEN(OFF, OPEN), OUT(mfhca_fw)),
	COMMAND(QUERY_DDR, query_memory, WHEN(SIZED, OPEN), OUT(tavor_memory)),
	COMMAND(QUERY_DEV_LIM, query_limits, WHEN(SIZED, OPEN),
		OUT(mfhca_dev_lim)),
	COMMAND(QUERY_ADAPTER, query_adapter, WHEN(SIZED, OPEN),
		OUT(mfhca_board)),
	COMMAND(INIT_HCA, init_hca, WHEN(SIZED, SIZED), IN(mfhca_init_hca)),
	COMMAND(WRITE_MTT, write_mtt, WHEN_OPEN, IN(tavor_mtt_mailbox)),
	SRQ_COMMANDS(tavor_srqc),
	{},
};

const struct card_firmware_image card_tavor_firmware = {
	.chip = &card_tavor,
	.contexts = &tavor_contexts,
	.handlers = { handlers, ih_handlers },
	.board = "MFHCA_TAVOR",
	.major = 3,
	.minor = 5,
	.log_qps = IH_LOG_QPS,
	.log_cqes = IH_LOG_CQES,
	.mtu = CARD_MTU_2048,
	.speed = CARD_SDR,
	.read = read_register,
	.write = write_register,
	.is_eq_doorbell = is_eq_doorbell,
	.ring_eq = ring_eq,
};
