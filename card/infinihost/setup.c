// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Arbel's identity, limits and bring-up, and its table of commands. */
#include <string.h>

#include <mfhca/hw/ih_context.h>
#include <mfhca/hw/ih_setup.h>
#include <mfhca/hw/mad.h>

#include "arbel.h"

/* Registers whose place QUERY_FW tells. */
#define REG_EQ_ARM	   0x72000
#define REG_EQ_CONSUMER	   0x73000
#define REG_CLEAR_INT	   0xf00d8
#define REG_ERROR_BUFFER   0x1f000
#define ERROR_BUFFER_WORDS 16

#define LOG_UAR_MIB	 3
#define LOG_GROUPS	 13
#define LOG_READS_PER_QP 4
#define MAX_SGES	 32
#define UAR_SCRATCH_SIZE 32

static int query_firmware(struct card *card, struct card_command *command)
{
	struct mfhca_fw *out = command->out;

	/* The last release for this chip; the stock driver warns of older. */
	MFHCA_SET(out, MFHCA_FW_MAJOR, 5);
	MFHCA_SET(out, MFHCA_FW_MINOR, 3);
	MFHCA_SET(out, MFHCA_FW_PAGES, CARD_FIRMWARE_PAGES);
	MFHCA_SET(out, MFHCA_FW_LOG_COMMANDS, CARD_LOG_COMMANDS);
	MFHCA_SET64(out, MFHCA_FW_CLEAR_INT, REG_CLEAR_INT);
	MFHCA_SET64(out, MFHCA_FW_ERROR_BUFFER, REG_ERROR_BUFFER);
	MFHCA_SET(out, MFHCA_FW_ERROR_WORDS, ERROR_BUFFER_WORDS);
	MFHCA_SET64(out, ARBEL_FW_EQ_ARM, REG_EQ_ARM);
	MFHCA_SET64(out, ARBEL_FW_EQ_CONSUMER, REG_EQ_CONSUMER);
	return MFHCA_STATUS_OK;
}

static int enable_card_memory(struct card *card, struct card_command *command)
{
	return MFHCA_STATUS_NO_CARD_MEMORY;
}

static void report_counts(struct mfhca_dev_lim *out)
{
	MFHCA_SET(out, MFHCA_LIM_LOG_QPS, CARD_LOG_QUEUES);
	MFHCA_SET(out, MFHCA_LIM_LOG_CQS, CARD_LOG_QUEUES);
	MFHCA_SET(out, MFHCA_LIM_LOG_SRQS, CARD_LOG_QUEUES);
	MFHCA_SET(out, MFHCA_LIM_LOG_EQS, CARD_LOG_EQS);
	MFHCA_SET(out, MFHCA_LIM_LOG_MPTS, CARD_LOG_REGIONS);
	MFHCA_SET(out, MFHCA_LIM_LOG_MTT_SEGMENTS, 24);
	MFHCA_SET(out, MFHCA_LIM_LOG_PDS, 24);
	MFHCA_SET(out, MFHCA_LIM_LOG_GROUPS, LOG_GROUPS);
	MFHCA_SET(out, MFHCA_LIM_LOG_GROUP_QPS, 6);
	MFHCA_SET(out, MFHCA_LIM_LOG_UAR_MIB, LOG_UAR_MIB);
	MFHCA_SET(out, MFHCA_LIM_LOG_READS_TOTAL,
		  CARD_LOG_QUEUES + LOG_READS_PER_QP);

	/* QPs 0 and 1 are special on the wire, and MPT 1 makes the end key. */
	MFHCA_SET(out, MFHCA_LIM_LOG_RSVD_QPS, 3);
	MFHCA_SET(out, MFHCA_LIM_LOG_RSVD_MPTS, 4);
	MFHCA_SET(out, MFHCA_LIM_LOG_RSVD_MTTS, 4);
	MFHCA_SET(out, MFHCA_LIM_RSVD_UARS, 1);
	MFHCA_SET(out, MFHCA_LIM_RSVD_PDS, 4);
}

static void report_sizes(struct mfhca_dev_lim *out)
{
	const __u32 wqe_size = IH_NEXT_UNITS * MFHCA_WQE_UNIT;

	MFHCA_SET(out, MFHCA_LIM_LOG_QP_SIZE, ARBEL_LOG_WQES);
	MFHCA_SET(out, MFHCA_LIM_LOG_SRQ_SIZE, ARBEL_LOG_WQES);
	MFHCA_SET(out, MFHCA_LIM_LOG_CQ_SIZE, ARBEL_LOG_CQES);
	MFHCA_SET(out, MFHCA_LIM_LOG_READS_SENT, LOG_READS_PER_QP);
	MFHCA_SET(out, MFHCA_LIM_LOG_READS_SERVED, LOG_READS_PER_QP);
	MFHCA_SET(out, MFHCA_LIM_SEND_SGES, MAX_SGES);
	MFHCA_SET(out, MFHCA_LIM_RECV_SGES, MAX_SGES);
	MFHCA_SET(out, MFHCA_LIM_SEND_WQE_SIZE, wqe_size);
	MFHCA_SET(out, MFHCA_LIM_RECV_WQE_SIZE, wqe_size);
	MFHCA_SET(out, MFHCA_LIM_LOG_PAGE_SIZE, MFHCA_PAGE_SHIFT);

	MFHCA_SET(out, MFHCA_LIM_QPC_SIZE, sizeof(struct mfhca_qpc));
	MFHCA_SET(out, IH_LIM_EQPC_SIZE, ARBEL_EXTENDED_QPC_SIZE);
	MFHCA_SET(out, MFHCA_LIM_EQC_SIZE, sizeof(struct mfhca_eqc));
	MFHCA_SET(out, MFHCA_LIM_CQC_SIZE, sizeof(struct mfhca_cqc));
	MFHCA_SET(out, MFHCA_LIM_SRQC_SIZE, ARBEL_SRQC_SIZE);
	MFHCA_SET(out, IH_LIM_UAR_SCRATCH_SIZE, UAR_SCRATCH_SIZE);
	MFHCA_SET(out, MFHCA_LIM_MTT_SIZE, sizeof(__be64));
	MFHCA_SET(out, MFHCA_LIM_MPT_SIZE, sizeof(struct mfhca_mpt));
	MFHCA_SET64(out, MFHCA_LIM_ICM_SIZE,
		    (__u64)CARD_ICM_PAGES * MFHCA_PAGE_SIZE);
}

static int query_limits(struct card *card, struct card_command *command)
{
	struct mfhca_dev_lim *out = command->out;

	report_counts(out);
	report_sizes(out);
	MFHCA_SET(out, MFHCA_LIM_PORTS, CARD_PORTS);
	MFHCA_SET(out, IH_LIM_MTU, CARD_MTU_CODE);
	MFHCA_SET(out, IH_LIM_PORT_WIDTH, CARD_PORT_WIDTHS);
	MFHCA_SET(out, IH_LIM_VL_CAP, CARD_VL_CAP);
	MFHCA_SET(out, IH_LIM_LOG_GIDS, __builtin_ctz(CARD_GIDS));
	MFHCA_SET(out, IH_LIM_LOG_PKEYS, __builtin_ctz(CARD_PKEYS));
	MFHCA_SET(out, MFHCA_LIM_RATES, (2 << ARBEL_RATE_HALF) - 1);
	MFHCA_SET(out, MFHCA_LIM_ACK_DELAY, 15);
	MFHCA_SET(out, MFHCA_LIM_FLAGS,
		  MFHCA_CAP_RC | MFHCA_CAP_UC | MFHCA_CAP_UD | MFHCA_CAP_SRQ |
			  MFHCA_CAP_PKEY_COUNTER | MFHCA_CAP_QKEY_COUNTER |
			  MFHCA_CAP_ATOMIC | MFHCA_CAP_AV_PORT_CHECK |
			  MFHCA_CAP_MULTICAST);
	return MFHCA_STATUS_OK;
}

static int query_adapter(struct card *card, struct card_command *command)
{
	static const char board[MFHCA_BOARD_ID_SIZE] = "MFHCA_ARBEL";
	struct mfhca_board *out = command->out;
	char *id = (char *)MFHCA_AT(out, MFHCA_ADAPTER_BOARD_ID);

	MFHCA_SET(out, MFHCA_ADAPTER_INTA_PIN, ARBEL_INTA_PIN);
	for (size_t i = 0; i < sizeof(board); i++)
		id[i ^ (sizeof(__be32) - 1)] = board[i];
	return MFHCA_STATUS_OK;
}

#define TABLE_BASE(in, field) \
	(mfhca_load64(MFHCA_WORD(in, field)) & ~MFHCA_INIT_BASE_LOW_BITS)

static bool profile_fits(const struct mfhca_init_hca *in)
{
	__u32 hash_size = MFHCA_GET(in, IH_INIT_MGM_HASH_SIZE);

	return MFHCA_GET(in, MFHCA_INIT_LOG_QPS) <= CARD_LOG_QUEUES &&
	       MFHCA_GET(in, MFHCA_INIT_LOG_CQS) <= CARD_LOG_QUEUES &&
	       MFHCA_GET(in, MFHCA_INIT_LOG_SRQS) <= CARD_LOG_QUEUES &&
	       MFHCA_GET(in, MFHCA_INIT_LOG_EQS) <= CARD_LOG_EQS &&
	       MFHCA_GET(in, MFHCA_INIT_LOG_MPTS) <= CARD_LOG_REGIONS &&
	       MFHCA_GET(in, MFHCA_INIT_LOG_MGMS) <= LOG_GROUPS && hash_size &&
	       hash_size <= 1U << MFHCA_GET(in, MFHCA_INIT_LOG_MGMS) &&
	       MFHCA_GET(in, MFHCA_INIT_LOG_MGM_SIZE) ==
		       (__u32)__builtin_ctz(sizeof(struct mfhca_mgm)) &&
	       MFHCA_GET(in, MFHCA_INIT_LOG_UARS) <=
		       LOG_UAR_MIB + 20 - MFHCA_PAGE_SHIFT &&
	       MFHCA_GET(in, ARBEL_INIT_LOG_UARC_PAGES) < 32 - MFHCA_PAGE_SHIFT;
}

static int init_hca(struct card *card, struct card_command *command)
{
	const struct mfhca_init_hca *in = command->in;
	struct card_state *state = card->state;

	/* What a driver left behind would lie elsewhere in the new tables. */
	if (card->firmware->objects)
		return MFHCA_STATUS_BAD_SYS_STATE;
	if (!profile_fits(in))
		return MFHCA_STATUS_OVER_LIMIT;

	card->firmware->layout = (struct card_layout){
		.qps = TABLE_BASE(in, MFHCA_INIT_QPC_BASE),
		.extended_qps = TABLE_BASE(in, IH_INIT_EQPC_BASE),
		.reads = TABLE_BASE(in, MFHCA_INIT_RDB_BASE),
		.cqs = TABLE_BASE(in, MFHCA_INIT_CQC_BASE),
		.srqs = TABLE_BASE(in, MFHCA_INIT_SRQC_BASE),
		.eqs = TABLE_BASE(in, MFHCA_INIT_EQC_BASE),
		.regions = TABLE_BASE(in, MFHCA_INIT_MPT_BASE),
		.uar_contexts = TABLE_BASE(in, ARBEL_INIT_UARC_BASE),
		.uar_context_size = MFHCA_PAGE_SIZE
				    << MFHCA_GET(in, ARBEL_INIT_LOG_UARC_PAGES),
		.uars = 1U << MFHCA_GET(in, MFHCA_INIT_LOG_UARS),
	};
	state->qp_mask = (1U << MFHCA_GET(in, MFHCA_INIT_LOG_QPS)) - 1;
	state->cq_mask = (1U << MFHCA_GET(in, MFHCA_INIT_LOG_CQS)) - 1;
	state->srq_mask = (1U << MFHCA_GET(in, MFHCA_INIT_LOG_SRQS)) - 1;
	state->region_mask = (1U << MFHCA_GET(in, MFHCA_INIT_LOG_MPTS)) - 1;
	state->check_av_port = MFHCA_GET(in, MFHCA_INIT_CHECK_AV_PORT);
	state->groups = TABLE_BASE(in, MFHCA_INIT_MGM_BASE);
	state->group_count = 1U << MFHCA_GET(in, MFHCA_INIT_LOG_MGMS);
	state->group_hash_size = MFHCA_GET(in, IH_INIT_MGM_HASH_SIZE);
	card->firmware->stage = CARD_OPEN;
	return MFHCA_STATUS_OK;
}

static int close_hca(struct card *card, struct card_command *command)
{
	struct card_firmware *firmware = card->firmware;

	if (firmware->objects)
		card_violation(card,
			       "the adapter was closed with %lu live objects",
			       firmware->objects);
	port_close_all(card);
	memset(firmware->routes, 0, sizeof(firmware->routes));
	firmware->stage = CARD_SIZED;
	return MFHCA_STATUS_OK;
}

static int set_port(struct card *card, struct card_command *command)
{
	struct card_port *port = port_find(card, command->in_modifier);
	const struct mfhca_set_port *in = command->in;

	if (!port)
		return MFHCA_STATUS_BAD_PARAM;
	MFHCA_SET(&port->info, MFHCA_PORT_CAPABILITIES,
		  MFHCA_GET(in, MFHCA_SET_PORT_CAPABILITIES));
	if (MFHCA_GET(in, MFHCA_SET_PORT_CLEAR_QKEY_COUNTER))
		port->qkey_violations = 0;
	return MFHCA_STATUS_OK;
}

static int place_special_qps(struct card *card, struct card_command *command)
{
	if (command->op_modifier > MFHCA_OPMOD_QP1)
		return MFHCA_STATUS_BAD_OPCODE;
	if (command->in_modifier % CARD_PORTS ||
	    command->in_modifier > card->state->qp_mask)
		return MFHCA_STATUS_BAD_PARAM;
	card->state->special_qps[command->op_modifier] = command->in_modifier;
	return MFHCA_STATUS_OK;
}

static int no_operation(struct card *card, struct card_command *command)
{
	return MFHCA_STATUS_OK;
}

static void write_register(struct card *card, __u64 offset, __u32 value)
{
	struct card_eq *eqs = card->firmware->eqs;
	__u64 number = (offset - REG_EQ_CONSUMER) / ARBEL_EQ_CONSUMER_STRIDE;

	if (offset == REG_EQ_ARM + ARBEL_EQ_ARM_LOW) {
		for (; value; value &= value - 1)
			eq_arm(card, &eqs[__builtin_ctz(value)]);
	} else if (number < ARRAY_SIZE(card->firmware->eqs) &&
		   offset % ARBEL_EQ_CONSUMER_STRIDE == 0) {
		eqs[number].consumer = value;
	} else if (offset - REG_CLEAR_INT < MFHCA_CLEAR_INT_SIZE) {
		if (offset == REG_CLEAR_INT + sizeof(value) &&
		    value & 1U << ARBEL_INTA_PIN)
			card->firmware->asserts_intx = false;
	} else {
		card_violation(card, "there is no register at %#llx", offset);
	}
}

#define WHEN(first, last) .earliest = CARD_##first, .latest = CARD_##last
#define WHEN_OPEN	  WHEN(OPEN, OPEN)
#define IN(name)	  .in_size = sizeof(struct name)
#define OUT(name)	  .out_size = sizeof(struct name)
#define COMMAND(name, function, ...)                                     \
	{                                                                \
		.opcode = MFHCA_CMD_##name, .run = function, __VA_ARGS__ \
	}
#define TRANSITION(name) \
	COMMAND(name##_QP, arbel_modify_qp, WHEN_OPEN, IN(mfhca_qp_mailbox))

static const struct card_handler handlers[] = {
	COMMAND(NOP, no_operation, WHEN(OFF, OPEN)),
	COMMAND(QUERY_FW, query_firmware, WHEN(OFF, OPEN), OUT(mfhca_fw)),
	COMMAND(ENABLE_LAM, enable_card_memory, WHEN(OFF, OFF)),
	COMMAND(MAP_FA, icm_map_firmware, WHEN(OFF, OFF)),
	COMMAND(RUN_FW, icm_run_firmware, WHEN(OFF, OFF)),
	COMMAND(UNMAP_FA, icm_unmap_firmware, WHEN(OFF, SIZED)),
	COMMAND(QUERY_DEV_LIM, query_limits, WHEN(RUNNING, OPEN),
		OUT(mfhca_dev_lim)),
	COMMAND(QUERY_ADAPTER, query_adapter, WHEN(RUNNING, OPEN),
		OUT(mfhca_board)),
	COMMAND(SET_ICM_SIZE, icm_set_size, WHEN(RUNNING, SIZED)),
	COMMAND(MAP_ICM_AUX, icm_map_aux, WHEN(SIZED, SIZED)),
	COMMAND(UNMAP_ICM_AUX, icm_unmap_aux, WHEN(SIZED, SIZED)),
	COMMAND(MAP_ICM, icm_map, WHEN(SIZED, OPEN)),
	COMMAND(UNMAP_ICM, icm_unmap, WHEN(SIZED, OPEN)),
	COMMAND(INIT_HCA, init_hca, WHEN(SIZED, SIZED), IN(mfhca_init_hca)),
	COMMAND(CLOSE_HCA, close_hca, WHEN_OPEN),

	COMMAND(INIT_IB, port_open, WHEN_OPEN, IN(ih_init_port)),
	COMMAND(CLOSE_IB, port_close, WHEN_OPEN),
	COMMAND(SET_IB, set_port, WHEN_OPEN, IN(mfhca_set_port)),
	COMMAND(CONF_SPECIAL_QP, place_special_qps, WHEN_OPEN),
	COMMAND(MAD_IFC, port_manage, WHEN_OPEN, IN(mfhca_smp), OUT(mfhca_smp)),

	COMMAND(SW2HW_MPT, arbel_sw2hw_mpt, WHEN_OPEN, IN(mfhca_mpt)),
	COMMAND(HW2SW_MPT, arbel_hw2sw_mpt, WHEN_OPEN, OUT(mfhca_mpt)),
	COMMAND(SW2HW_EQ, arbel_sw2hw_eq, WHEN_OPEN, IN(mfhca_eqc)),
	COMMAND(HW2SW_EQ, arbel_hw2sw_eq, WHEN_OPEN, OUT(mfhca_eqc)),
	COMMAND(MAP_EQ, eq_map, WHEN_OPEN),
	COMMAND(SW2HW_CQ, arbel_sw2hw_cq, WHEN_OPEN, IN(mfhca_cqc)),
	COMMAND(HW2SW_CQ, arbel_hw2sw_cq, WHEN_OPEN, OUT(mfhca_cqc)),
	COMMAND(RESIZE_CQ, arbel_resize_cq, WHEN_OPEN, IN(mfhca_cqc)),
	COMMAND(SW2HW_SRQ, arbel_sw2hw_srq, WHEN_OPEN, IN(arbel_srqc)),
	COMMAND(HW2SW_SRQ, arbel_hw2sw_srq, WHEN_OPEN, OUT(arbel_srqc)),
	COMMAND(QUERY_SRQ, arbel_query_srq, WHEN_OPEN, OUT(arbel_srqc)),
	COMMAND(ARM_SRQ, arbel_arm_srq, WHEN_OPEN),

	TRANSITION(RST2INIT),
	TRANSITION(INIT2INIT),
	TRANSITION(INIT2RTR),
	TRANSITION(RTR2RTS),
	TRANSITION(RTS2RTS),
	TRANSITION(SQE2RTS),
	TRANSITION(RTS2SQD),
	TRANSITION(SQD2SQD),
	TRANSITION(SQD2RTS),
	COMMAND(2ERR_QP, arbel_fail_qp, WHEN_OPEN, IN(mfhca_qp_mailbox)),
	COMMAND(2RST_QP, arbel_reset_qp, WHEN_OPEN, OUT(mfhca_qp_mailbox)),
	COMMAND(QUERY_QP, arbel_query_qp, WHEN_OPEN, OUT(mfhca_qp_mailbox)),

	COMMAND(MGID_HASH, group_hash, WHEN_OPEN, .in_size = CARD_GID_SIZE),
	COMMAND(READ_MGM, group_read, WHEN_OPEN, OUT(mfhca_mgm)),
	COMMAND(WRITE_MGM, group_write, WHEN_OPEN, IN(mfhca_mgm)),
};

const struct card_firmware_image card_arbel_firmware = {
	.chip = &card_arbel,
	.handlers = handlers,
	.handler_count = ARRAY_SIZE(handlers),
	.write = write_register,
};
