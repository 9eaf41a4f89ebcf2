// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* ConnectX's identity, limits, registers and bring-up. */
#include <string.h>

#include <mfhca/hw/cx_queue.h>

#include "card/firmware/icm.h"
#include "card/firmware/port.h"
#include "card/variant.h"
#include "connectx.h"
#include "extensions.h"
#include "queues.h"

#define REG_CLOCK 0x78f50
#define CLOCK_MHZ 1000

/* With CARD_SYSTEM_EQS: those of all functions, and this one's range. */
#define SYSTEM_EQS 64
#define FIRST_EQ   8
#define END_OF_EQS 28

#define LOG_XRCDS 16
/* No limit, and the specification's six codes from 2.5 to 40 Gb/s. */
#define RATES (1 | 0x3f << (2 + CX_RATE_OFFSET))

static int query_firmware(struct card *card, struct card_command *command)
{
	struct mfhca_fw *out = command->out;

	setup_report_firmware(card, out);
	MFHCA_SET(out, MFHCA_FW_PAGES, CARD_FIRMWARE_PAGES);
	MFHCA_SET(out, CX_FW_INTERFACE, CX_INTERFACE);
	MFHCA_SET64(out, MFHCA_FW_CLEAR_INT, CARD_REG_CLEAR_INT);
	MFHCA_SET64(out, CX_FW_CLOCK, REG_CLOCK);
	return MFHCA_STATUS_OK;
}

static int configure(struct card *card, struct card_command *command)
{
	const struct cx_configuration *in = command->in;

	return MFHCA_GET(in, CX_CONFIG_SETS_PAGE_SIZE) &&
			       MFHCA_GET(in, CX_CONFIG_LOG_PAGE_SIZE) ?
		       MFHCA_STATUS_BAD_PARAM :
		       MFHCA_STATUS_OK;
}

static int query_port_guid(struct card *card, struct card_command *command)
{
	const struct card_port *port = port_find(
		card, mfhca_unpack(CX_INMOD_CONFIG_PORT, command->in_modifier));
	struct cx_configuration *out = command->out;

	if (!port)
		return MFHCA_STATUS_BAD_PARAM;
	MFHCA_SET(out, CX_CONFIG_GUID_HIGH, port->guids[0] >> 32);
	MFHCA_SET(out, CX_CONFIG_GUID_LOW, (__u32)port->guids[0]);
	return MFHCA_STATUS_OK;
}

static int describe_node(struct card *card, struct card_command *command)
{
	struct card_firmware *firmware = card->firmware;

	memcpy(firmware->description, command->in,
	       sizeof(firmware->description));
	firmware->is_described = true;
	return MFHCA_STATUS_OK;
}

static void report_features(struct mfhca_dev_lim *out, bool ethernet)
{
	MFHCA_SET(out, MFHCA_LIM_FLAGS,
		  MFHCA_GET(out, MFHCA_LIM_FLAGS) | MFHCA_CAP_XRC |
			  MFHCA_CAP_WINDOWS |
			  (ethernet ? MFHCA_CAP_ROCE :
				      MFHCA_CAP_PATH_MIGRATION));
	MFHCA_SET(out, CX_LIM_MEMORY_FLAGS,
		  CX_CAP_WINDOWS_2 | CX_CAP_WINDOWS_2B |
			  CX_CAP_LOCAL_INVALIDATE | CX_CAP_REMOTE_INVALIDATE |
			  CX_CAP_RESERVED_LKEY | CX_CAP_FAST_REGISTRATION |
			  (ethernet ? CX_CAP_ROCE_V2 : 0));
	MFHCA_SET(out, CX_LIM_RESERVED_LKEY,
		  mfhca_index_to_key(CX_RESERVED_MPT));
	MFHCA_SET(out, CX_LIM_TIMESTAMPS, 1);
	MFHCA_SET(out, CX_LIM_PORT_DIAGNOSTICS, 1);
	MFHCA_SET(out, CX_LIM_USER_CLOCK, 1);
	MFHCA_SET(out, CX_LIM_LARGE_CQES, 1);
	MFHCA_SET(out, CX_LIM_LARGE_EQES, 1);
	MFHCA_SET(out, CX_LIM_BLUEFLAME, 1);
	MFHCA_SET(out, CX_LIM_LOG_BLUEFLAME_SIZE,
		  __builtin_ctz(2 * CARD_BLUEFLAME_BUFFER));
	MFHCA_SET(out, CX_LIM_LOG_BLUEFLAME_PER_PAGE,
		  __builtin_ctz(MFHCA_PAGE_SIZE / (2 * CARD_BLUEFLAME_BUFFER)));
}

static void report_variants(const struct card *card, struct mfhca_dev_lim *out)
{
	if (card_is(card, CARD_ETHERNET_1 | CARD_ETHERNET_2 | CARD_VPI |
				  CARD_SENSING))
		MFHCA_SET(out, MFHCA_LIM_FLAGS,
			  MFHCA_GET(out, MFHCA_LIM_FLAGS) | MFHCA_CAP_ROCE |
				  CX_CAP_MIXED_PORTS);
	MFHCA_SET(out, CX_LIM_SENSES_PORTS,
		  card_is(card, CARD_VPI | CARD_SENSING));
	MFHCA_SET(out, CX_LIM_PORT_EVENTS,
		  card_is(card, CARD_PORT_EVENTS | CARD_SECURE_HOST));
	MFHCA_SET(out, CX_LIM_LANE_EVENTS, card_is(card, CARD_PORT_EVENTS));
	MFHCA_SET(out, CX_LIM_MAD_DEMUX, card_is(card, CARD_SECURE_HOST));
	if (card_is(card, CARD_SYSTEM_EQS))
		MFHCA_SET(out, CX_LIM_SYSTEM_EQS, SYSTEM_EQS);
}

static int query_limits(struct card *card, struct card_command *command)
{
	struct mfhca_dev_lim *out = command->out;

	setup_report_limits(card, out);
	setup_report_icm(out);
	report_features(out, card->sw->state->is_ethernet);
	report_variants(card, out);
	MFHCA_SET(out, MFHCA_LIM_LOG_RSVD_EQS, __builtin_ctz(CX_EQS_PER_UAR));
	MFHCA_SET(out, MFHCA_LIM_LOG_GROUP_QPS,
		  __builtin_ctz(CARD_LARGEST_MCG / sizeof(__be32)));
	MFHCA_SET(out, MFHCA_LIM_RATES, RATES);
	MFHCA_SET(out, CX_LIM_LOG_MAX_MESSAGE, 30);
	MFHCA_SET(out, CX_LIM_LOG_XRCDS, LOG_XRCDS);
	MFHCA_SET(out, CX_LIM_RSVD_XRCDS, 1);
	MFHCA_SET(out, CX_LIM_RDB_SIZE, MFHCA_RDB_SIZE);
	MFHCA_SET(out, CX_LIM_AUXC_SIZE, CARD_CONTEXT_SIZE);
	MFHCA_SET(out, CX_LIM_ALTC_SIZE, CARD_CONTEXT_SIZE);
	MFHCA_SET(out, CX_LIM_CMPT_SIZE, CARD_CONTEXT_SIZE);
	MFHCA_SET(out, CX_LIM_SIGNATURE, CX_SIGNATURE);
	MFHCA_SET(out, CX_LIM_EXTENSIONS, extensions_offered(card));
	return MFHCA_STATUS_OK;
}

static int init_hca(struct card *card, struct card_command *command)
{
	struct card_layout *layout = &card->firmware->layout;
	const struct mfhca_init_hca *in = command->in;
	struct mfhca_init_hca profile = *in;
	int status;

	if (MFHCA_GET(in, CX_INIT_VERSION) != CX_HCA_VERSION ||
	    MFHCA_GET(in, CX_INIT_EXTENSIONS) & ~extensions_offered(card))
		return MFHCA_STATUS_BAD_PARAM;
	if (card_is(card, CARD_SYSTEM_EQS)) {
		if (MFHCA_GET(in, MFHCA_INIT_LOG_EQS) != CX_EQS_ARE_COUNTED ||
		    MFHCA_GET(in, CX_INIT_SYSTEM_EQS) != SYSTEM_EQS)
			return MFHCA_STATUS_BAD_PARAM;
		MFHCA_SET(&profile, MFHCA_INIT_LOG_EQS, CARD_LOG_EQS);
	}
	status = setup_open(card, &profile,
			    1U << MFHCA_GET(in, CX_INIT_LOG_MGM_HASH_SIZE),
			    CARD_LARGEST_MCG);
	if (status != MFHCA_STATUS_OK)
		return status;
	layout->extended_qps = TABLE_BASE(card, in, CX_INIT_AUXC_BASE);
	layout->alternate_paths = TABLE_BASE(card, in, CX_INIT_ALTC_BASE);
	layout->cmpt = TABLE_BASE(card, in, CX_INIT_CMPT_BASE);
	layout->mtt = TABLE_BASE(card, in, MFHCA_INIT_MTT_BASE);
	layout->log_cqe_size += MFHCA_GET(in, CX_INIT_LARGE_CQES);
	layout->log_eqe_size += MFHCA_GET(in, CX_INIT_LARGE_EQES);
	card->state->reserved_key = mfhca_index_to_key(CX_RESERVED_MPT);
	card->state->blueflame_start = CARD_UARS;
	card->state->mcgs_are_counted = true;
	return MFHCA_STATUS_OK;
}

static int query_hca(struct card *card, struct card_command *command)
{
	struct mfhca_init_hca *out = command->out;

	*out = card->firmware->profile;
	MFHCA_SET(out, CX_HCA_CLOCK_MHZ, CLOCK_MHZ);
	return MFHCA_STATUS_OK;
}

static int query_function(struct card *card, struct card_command *command)
{
	struct cx_function *out = command->out;

	if (!card_is(card, CARD_SYSTEM_EQS))
		return MFHCA_STATUS_BAD_OPCODE;
	MFHCA_SET(out, CX_FUNCTION_RSVD_EQS, FIRST_EQ);
	MFHCA_SET(out, CX_FUNCTION_EQS, END_OF_EQS);
	MFHCA_SET(out, CX_FUNCTION_RSVD_UARS, FIRST_EQ / CX_EQS_PER_UAR);
	return MFHCA_STATUS_OK;
}

static int open_eq(struct card *card, struct card_command *command)
{
	if (card_is(card, CARD_SYSTEM_EQS) &&
	    (command->in_modifier < FIRST_EQ ||
	     command->in_modifier >= END_OF_EQS))
		return MFHCA_STATUS_BAD_INDEX;
	return sw2hw_eq(card, command);
}

static int place_special_qps(struct card *card, struct card_command *command)
{
	__u32 first = command->in_modifier;

	if (first % (2 * CARD_PORTS) || first > card->state->qp_mask)
		return MFHCA_STATUS_BAD_PARAM;
	card->state->special_qps[MFHCA_QP0] = first;
	card->state->special_qps[MFHCA_QP1] = first ? first + CARD_PORTS : 0;
	return MFHCA_STATUS_OK;
}

static __u32 read_register(struct card *card, __u64 offset)
{
	const __u64 error_word =
		(offset - CARD_REG_ERROR_BUFFER) / sizeof(__u32);
	const bool was_owned = card->firmware->is_owned;

	if (offset == CX_REG_OWNER) {
		card->firmware->is_owned = true;
		return was_owned;
	}
	if (error_word < CARD_ERROR_WORDS)
		return card_is(card, CARD_DIRTY_ERRORS) ? error_word : 0;
	if (offset == REG_CLOCK)
		return card_clock(card) >> 32;
	return offset == REG_CLOCK + sizeof(__u32) ? card_clock(card) : 0;
}

static bool write_register(struct card *card, __u64 offset, __u32 value)
{
	if (offset == CX_REG_OWNER)
		card->firmware->is_owned = value;
	return offset == CX_REG_OWNER;
}

static bool is_eq_doorbell(__u64 offset)
{
	return offset / MFHCA_PAGE_SIZE < CX_EQ_UARS &&
	       offset % MFHCA_PAGE_SIZE - CX_EQ_DOORBELL <
		       CX_EQS_PER_UAR * CX_EQ_DOORBELL_STRIDE;
}

static bool has_one_word(__u64 offset)
{
	return is_eq_doorbell(offset) ||
	       (offset / MFHCA_PAGE_SIZE < CARD_UARS &&
		offset % MFHCA_PAGE_SIZE == CX_UAR_SEND);
}

static void ring_eq(struct card *card, __u32 uar, unsigned int offset,
		    __u64 value)
{
	__u32 slot = (offset - CX_EQ_DOORBELL) / CX_EQ_DOORBELL_STRIDE;
	struct card_eq *eq =
		eq_for_doorbell(card, uar * CX_EQS_PER_UAR + slot, uar);

	if (!eq)
		return;
	eq_set_consumer(eq, value >> 32);
	if (value >> 32 & CX_EQ_ARM)
		eq_arm(card, eq);
}

static const struct card_handler handlers[] = {
	COMMAND(QUERY_FW, query_firmware, WHEN(OFF, OPEN), OUT(mfhca_fw)),
	COMMAND(MOD_STAT_CFG, configure, WITH(CX_OPMOD_CONFIGURE),
		WHEN(RUNNING, SIZED), IN(cx_configuration)),
	COMMAND(MOD_STAT_CFG, query_port_guid, WITH(CX_OPMOD_QUERY_CONFIG),
		WHEN(RUNNING, OPEN), OUT(cx_configuration)),
	COMMAND(QUERY_DEV_LIM, query_limits, WHEN(RUNNING, OPEN),
		OUT(mfhca_dev_lim)),
	COMMAND(QUERY_PORT, connectx_query_port, WHEN(RUNNING, OPEN),
		OUT(cx_port)),
	COMMAND(SENSE_PORT, connectx_sense_port, WHEN(RUNNING, OPEN)),
	COMMAND(INIT_HCA, init_hca, WHEN(SIZED, SIZED), IN(mfhca_init_hca)),
	COMMAND(QUERY_HCA, query_hca, WHEN_OPEN, OUT(mfhca_init_hca)),
	COMMAND(QUERY_FUNC, query_function, WHEN_OPEN, OUT(cx_function)),
	COMMAND(SW2HW_EQ, open_eq, WHEN_OPEN, IN(mfhca_eqc)),
	COMMAND(INIT_IB, connectx_open_port, WHEN_OPEN),
	COMMAND(GET_OP_REQ, connectx_request, WITH(CX_OPMOD_FETCH), WHEN_OPEN,
		OUT(cx_request)),
	COMMAND(GET_OP_REQ, connectx_request, WITH(CX_OPMOD_ANSWER), WHEN_OPEN),
	COMMAND(MAD_DEMUX, connectx_demux, WITH(CX_OPMOD_RESTRICTIONS),
		WHEN_OPEN, OUT(cx_demux)),
	COMMAND(MAD_DEMUX, connectx_demux, WITH(CX_OPMOD_DEMUX), WHEN_OPEN,
		IN(cx_demux)),
	COMMAND(MAD_IFC, connectx_manage, WHEN_OPEN, IN(mfhca_smp),
		OUT(mfhca_smp)),
	COMMAND(SET_IB, connectx_set_infiniband, WITH(CX_OPMOD_INFINIBAND),
		WHEN_OPEN, IN(mfhca_set_port)),
	COMMAND(SET_IB, connectx_set_ethernet, WITH(CX_OPMOD_ETHERNET),
		WHEN_OPEN, .in_size = MFHCA_MAILBOX_SIZE),
	COMMAND(SET_NODE, describe_node, WHEN_OPEN, IN(cx_description)),
	COMMAND(CONF_SPECIAL_QP, place_special_qps, WHEN_OPEN),
	COMMAND(DIAG_RPRT, connectx_report_errors,
		WITH(CX_OPMOD_TRANSPORT_ERRORS), WHEN_OPEN,
		OUT(cx_diagnostics)),
	COMMAND(SYNC_TPT, sync_mpts, WHEN_OPEN),
	COMMAND(RESIZE_CQ, resize_cq, WITH(CX_OPMOD_RESIZE), WHEN_OPEN,
		IN(mfhca_cqc)),
	COMMAND(RESIZE_CQ, connectx_moderate_cq, WITH(CX_OPMOD_MODERATE),
		WHEN_OPEN, IN(mfhca_cqc)),
	COMMAND(2RST_QP, reset_qp, WHEN_OPEN),
	SRQ_COMMANDS(cx_srqc),
	COMMAND(RESIZE_SRQ, connectx_resize_srq, WHEN_OPEN, IN(cx_srqc)),
	{},
};

static const struct card_icm_table icm_tables[] = {
	ICM_TABLE("qp", MFHCA_INIT_QPC_BASE),
	ICM_TABLE("eqp", CX_INIT_AUXC_BASE),
	ICM_TABLE("alt", CX_INIT_ALTC_BASE),
	ICM_TABLE("rdb", MFHCA_INIT_RDB_BASE),
	ICM_TABLE("srq", MFHCA_INIT_SRQC_BASE),
	ICM_TABLE("cq", MFHCA_INIT_CQC_BASE),
	ICM_TABLE("eq", MFHCA_INIT_EQC_BASE),
	ICM_TABLE("mpt", MFHCA_INIT_MPT_BASE),
	ICM_TABLE("mtt", MFHCA_INIT_MTT_BASE),
	ICM_TABLE("mgm", MFHCA_INIT_MGM_BASE),
	ICM_TABLE("cmpt", CX_INIT_CMPT_BASE),
	{},
};

const struct card_firmware_image card_connectx_firmware = {
	.chip = &card_connectx,
	.contexts = &connectx_contexts,
	.handlers = { handlers, icm_handlers },
	.icm_tables = icm_tables,
	.board = "MFHCA_CONNECTX",
	.major = 2,
	.minor = 42,
	.subminor = 5000,
	.log_qps = CARD_LOG_QPS,
	.log_cqes = 22,
	.mtu = CARD_MTU_4096,
	.speed = CARD_QDR,
	.has_ethernet = true,
	.toggles_commands = true,
	.tolerates_icm = true,
	.read = read_register,
	.write = write_register,
	.has_one_word = has_one_word,
	.is_eq_doorbell = is_eq_doorbell,
	.ring_eq = ring_eq,
};
