// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The bring-up that all chips share, and the table of their commands. */
#include <string.h>

#include "card/diag/violation.h"
#include "handlers.h"
#include "mcg.h"
#include "port.h"

#define MIB		 (1U << 20)
#define LOG_READS_PER_QP __builtin_ctz(CARD_MOST_READS)
#define MAX_SGES	 32
#define LARGEST_WQE	 ((1U << CARD_MAX_WQE_SHIFT) - MFHCA_WQE_UNIT)

void setup_report_firmware(const struct card *card, struct mfhca_fw *out)
{
	const struct card_firmware_image *image = card->firmware->image;

	MFHCA_SET(out, MFHCA_FW_MAJOR, image->major);
	MFHCA_SET(out, MFHCA_FW_MINOR, image->minor);
	MFHCA_SET(out, MFHCA_FW_SUBMINOR, image->subminor);
	MFHCA_SET(out, MFHCA_FW_LOG_COMMANDS, CARD_LOG_COMMANDS);
	MFHCA_SET64(out, MFHCA_FW_ERROR_BUFFER, CARD_REG_ERROR_BUFFER);
	MFHCA_SET(out, MFHCA_FW_ERROR_WORDS, CARD_ERROR_WORDS);
}

static void report_counts(struct mfhca_dev_lim *out, __u32 log_qps)
{
	MFHCA_SET(out, MFHCA_LIM_LOG_QPS, log_qps);
	MFHCA_SET(out, MFHCA_LIM_LOG_CQS, CARD_LOG_QUEUES);
	MFHCA_SET(out, MFHCA_LIM_LOG_SRQS, CARD_LOG_QUEUES);
	MFHCA_SET(out, MFHCA_LIM_LOG_EQS, CARD_LOG_EQS);
	MFHCA_SET(out, MFHCA_LIM_LOG_MPTS, CARD_LOG_MRS);
	MFHCA_SET(out, MFHCA_LIM_LOG_MTT_SEGMENTS, 24);
	MFHCA_SET(out, MFHCA_LIM_LOG_PDS, 24);
	MFHCA_SET(out, MFHCA_LIM_LOG_GROUPS, CARD_LOG_MCGS);
	MFHCA_SET(out, MFHCA_LIM_LOG_GROUP_QPS, 6);
	MFHCA_SET(out, MFHCA_LIM_LOG_UAR_MIB,
		  __builtin_ctz(CARD_UARS * MFHCA_PAGE_SIZE / MIB));
	MFHCA_SET(out, MFHCA_LIM_LOG_READS_TOTAL, log_qps + LOG_READS_PER_QP);

	/* QPs 0 and 1 are special on the wire, and MPT 1 makes the end key. */
	MFHCA_SET(out, MFHCA_LIM_LOG_RSVD_QPS, 3);
	MFHCA_SET(out, MFHCA_LIM_LOG_RSVD_MPTS, 4);
	MFHCA_SET(out, MFHCA_LIM_LOG_RSVD_MTTS, 4);
	MFHCA_SET(out, MFHCA_LIM_RSVD_UARS, 1);
	MFHCA_SET(out, MFHCA_LIM_RSVD_PDS, 4);
}

static void report_sizes(struct mfhca_dev_lim *out)
{
	MFHCA_SET(out, MFHCA_LIM_LOG_QP_SIZE, CARD_LOG_WQES);
	MFHCA_SET(out, MFHCA_LIM_LOG_SRQ_SIZE, CARD_LOG_WQES);
	MFHCA_SET(out, MFHCA_LIM_LOG_READS_SENT, LOG_READS_PER_QP);
	MFHCA_SET(out, MFHCA_LIM_LOG_READS_SERVED, LOG_READS_PER_QP);
	MFHCA_SET(out, MFHCA_LIM_SEND_SGES, MAX_SGES);
	MFHCA_SET(out, MFHCA_LIM_SEND_WQE_SIZE, LARGEST_WQE);
	MFHCA_SET(out, MFHCA_LIM_LOG_PAGE_SIZE, MFHCA_PAGE_SHIFT);

	MFHCA_SET(out, MFHCA_LIM_QPC_SIZE, sizeof(struct mfhca_qpc));
	MFHCA_SET(out, MFHCA_LIM_EQC_SIZE, sizeof(struct mfhca_eqc));
	MFHCA_SET(out, MFHCA_LIM_CQC_SIZE, sizeof(struct mfhca_cqc));
	MFHCA_SET(out, MFHCA_LIM_SRQC_SIZE, CARD_CONTEXT_SIZE);
}

void setup_report_limits(const struct card *card, struct mfhca_dev_lim *out)
{
	report_counts(out, card->firmware->image->log_qps);
	report_sizes(out);
	MFHCA_SET(out, MFHCA_LIM_LOG_CQ_SIZE, card->firmware->image->log_cqes);
	MFHCA_SET(out, MFHCA_LIM_PORTS, port_count(card));
	MFHCA_SET(out, MFHCA_LIM_ACK_DELAY, 15);
	MFHCA_SET(out, MFHCA_LIM_FLAGS,
		  MFHCA_CAP_RC | MFHCA_CAP_UC | MFHCA_CAP_UD | MFHCA_CAP_SRQ |
			  MFHCA_CAP_PKEY_COUNTER | MFHCA_CAP_QKEY_COUNTER |
			  MFHCA_CAP_ATOMIC | MFHCA_CAP_AV_PORT_CHECK |
			  MFHCA_CAP_MULTICAST);
}

/* The limits that only the chips with ICM report. */
void setup_report_icm(struct mfhca_dev_lim *out)
{
	MFHCA_SET(out, MFHCA_LIM_RECV_SGES, MAX_SGES);
	MFHCA_SET(out, MFHCA_LIM_RECV_WQE_SIZE, LARGEST_WQE);
	MFHCA_SET(out, MFHCA_LIM_MTT_SIZE, sizeof(__be64));
	MFHCA_SET(out, MFHCA_LIM_MPT_SIZE, sizeof(struct mfhca_mpt));
	MFHCA_SET64(out, MFHCA_LIM_ICM_SIZE,
		    (__u64)CARD_ICM_PAGES * MFHCA_PAGE_SIZE);
}

int setup_query_adapter(struct card *card, struct card_command *command)
{
	struct mfhca_board *out = command->out;
	char *id = (char *)MFHCA_AT(out, MFHCA_ADAPTER_BOARD_ID);

	MFHCA_SET(out, MFHCA_ADAPTER_INTA_PIN, CARD_INTA_PIN);
	for (size_t i = 0; i < MFHCA_BOARD_ID_SIZE; i++)
		id[i ^ (sizeof(__be32) - 1)] = card->firmware->image->board[i];
	return MFHCA_STATUS_OK;
}

static bool profile_fits(const struct card *card,
			 const struct mfhca_init_hca *in)
{
	return MFHCA_GET(in, MFHCA_INIT_LOG_QPS) <=
		       card->firmware->image->log_qps &&
	       MFHCA_GET(in, MFHCA_INIT_LOG_CQS) <= CARD_LOG_QUEUES &&
	       MFHCA_GET(in, MFHCA_INIT_LOG_SRQS) <= CARD_LOG_QUEUES &&
	       MFHCA_GET(in, MFHCA_INIT_LOG_EQS) <= CARD_LOG_EQS &&
	       MFHCA_GET(in, MFHCA_INIT_LOG_MPTS) <= CARD_LOG_MRS &&
	       MFHCA_GET(in, MFHCA_INIT_LOG_MGMS) <= CARD_LOG_MCGS &&
	       MFHCA_GET(in, MFHCA_INIT_LOG_UARS) +
			       MFHCA_GET(in, MFHCA_INIT_LOG_UAR_PAGES) <=
		       (__u32)__builtin_ctz(CARD_UARS);
}

/* INIT_HCA's shared fields. If it succeeds, the chip adds its own. */
int setup_open(struct card *card, const struct mfhca_init_hca *in,
	       __u32 mcg_hash_size, __u32 largest_mcg)
{
	__u32 log_mcg_size = MFHCA_GET(in, MFHCA_INIT_LOG_MGM_SIZE);
	struct card_state *state = card->state;

	/* What a driver left behind would lie elsewhere in the new tables. */
	if (card->firmware->objects)
		return MFHCA_STATUS_BAD_SYS_STATE;
	if (!profile_fits(card, in) || !mcg_hash_size ||
	    mcg_hash_size > 1U << MFHCA_GET(in, MFHCA_INIT_LOG_MGMS) ||
	    log_mcg_size < (__u32)__builtin_ctz(sizeof(struct mfhca_mgm)) ||
	    log_mcg_size > (__u32)__builtin_ctz(largest_mcg))
		return MFHCA_STATUS_OVER_LIMIT;

	card->firmware->profile = *in;
	card->firmware->layout = (struct card_layout){
		.qps = TABLE_BASE(card, in, MFHCA_INIT_QPC_BASE),
		.reads = TABLE_BASE(card, in, MFHCA_INIT_RDB_BASE),
		.cqs = TABLE_BASE(card, in, MFHCA_INIT_CQC_BASE),
		.srqs = TABLE_BASE(card, in, MFHCA_INIT_SRQC_BASE),
		.eqs = TABLE_BASE(card, in, MFHCA_INIT_EQC_BASE),
		.mrs = TABLE_BASE(card, in, MFHCA_INIT_MPT_BASE),
		.log_cqe_size = CARD_LOG_ENTRY_SIZE,
		.log_eqe_size = CARD_LOG_ENTRY_SIZE,
	};
	state->qp_mask = (1U << MFHCA_GET(in, MFHCA_INIT_LOG_QPS)) - 1;
	state->cq_mask = (1U << MFHCA_GET(in, MFHCA_INIT_LOG_CQS)) - 1;
	state->srq_mask = (1U << MFHCA_GET(in, MFHCA_INIT_LOG_SRQS)) - 1;
	state->mr_mask = (1U << MFHCA_GET(in, MFHCA_INIT_LOG_MPTS)) - 1;
	state->check_av_port = MFHCA_GET(in, MFHCA_INIT_CHECK_AV_PORT);
	state->mcgs = TABLE_BASE(card, in, MFHCA_INIT_MGM_BASE);
	state->mcg_size = 1U << log_mcg_size;
	state->mcg_count = 1U << MFHCA_GET(in, MFHCA_INIT_LOG_MGMS);
	state->mcg_hash_size = mcg_hash_size;
	for (__u32 i = 0; i < state->mcg_count; i += 64)
		state->written_mcgs.words[i / 64] = 0;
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

int setup_set_port(struct card *card, struct card_command *command)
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

static int no_operation(struct card *card, struct card_command *command)
{
	return MFHCA_STATUS_OK;
}

#define TRANSITION(name) \
	COMMAND(name##_QP, modify_qp, WHEN_OPEN, IN(mfhca_qp_mailbox))

const struct card_handler shared_handlers[] = {
	COMMAND(NOP, no_operation, WHEN(OFF, OPEN)),
	COMMAND(QUERY_ADAPTER, setup_query_adapter, WHEN(RUNNING, OPEN),
		OUT(mfhca_board)),
	COMMAND(CLOSE_HCA, close_hca, WHEN_OPEN),
	COMMAND(CLOSE_IB, port_close, WHEN_OPEN),
	COMMAND(MAD_IFC, port_manage, WHEN_OPEN, IN(mfhca_smp), OUT(mfhca_smp)),

	COMMAND(SW2HW_MPT, sw2hw_mpt, WHEN_OPEN, IN(mfhca_mpt)),
	COMMAND(HW2SW_MPT, hw2sw_mpt, WHEN_OPEN, OUT(mfhca_mpt)),
	COMMAND(SW2HW_EQ, sw2hw_eq, WHEN_OPEN, IN(mfhca_eqc)),
	COMMAND(HW2SW_EQ, hw2sw_eq, WHEN_OPEN, OUT(mfhca_eqc)),
	COMMAND(MAP_EQ, eq_map, WHEN_OPEN),
	COMMAND(SW2HW_CQ, sw2hw_cq, WHEN_OPEN, IN(mfhca_cqc)),
	COMMAND(HW2SW_CQ, hw2sw_cq, WHEN_OPEN, OUT(mfhca_cqc)),
	COMMAND(ARM_SRQ, arm_srq, WHEN_OPEN),

	TRANSITION(RST2INIT),
	TRANSITION(INIT2INIT),
	TRANSITION(INIT2RTR),
	TRANSITION(RTR2RTS),
	TRANSITION(RTS2RTS),
	TRANSITION(SQE2RTS),
	TRANSITION(RTS2SQD),
	TRANSITION(SQD2SQD),
	TRANSITION(SQD2RTS),
	COMMAND(2ERR_QP, fail_qp, WHEN_OPEN, IN(mfhca_qp_mailbox)),
	COMMAND(QUERY_QP, query_qp, WHEN_OPEN, OUT(mfhca_qp_mailbox)),

	COMMAND(MGID_HASH, mcg_hash, WHEN_OPEN, .in_size = CARD_GID_SIZE),
	COMMAND(READ_MGM, mcg_read, WHEN_OPEN, .out_size = CARD_MCG_SIZE),
	COMMAND(WRITE_MGM, mcg_write, WHEN_OPEN, .in_size = CARD_MCG_SIZE),
	{},
};
