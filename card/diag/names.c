// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The names of commands, statuses, events, opcodes, states and transports. */
#include <mfhca/hw/cmd.h>
#include <mfhca/hw/eqe.h>
#include <mfhca/hw/qp.h>
#include <mfhca/hw/wqe.h>

#include "names.h"

#define COMMAND(text)                                    \
	{                                                \
		.name = #text, .value = MFHCA_CMD_##text \
	}

const struct card_name command_names[] = {
	COMMAND(SYS_EN),
	COMMAND(SYS_DIS),
	COMMAND(QUERY_DEV_LIM),
	COMMAND(QUERY_FW),
	COMMAND(QUERY_DDR),
	COMMAND(QUERY_ADAPTER),
	COMMAND(INIT_HCA),
	COMMAND(CLOSE_HCA),
	COMMAND(INIT_IB),
	COMMAND(CLOSE_IB),
	COMMAND(QUERY_HCA),
	COMMAND(SET_IB),
	COMMAND(SW2HW_MPT),
	COMMAND(HW2SW_MPT),
	COMMAND(WRITE_MTT),
	COMMAND(MAP_EQ),
	COMMAND(SW2HW_EQ),
	COMMAND(HW2SW_EQ),
	COMMAND(SW2HW_CQ),
	COMMAND(HW2SW_CQ),
	COMMAND(RST2INIT_QP),
	COMMAND(INIT2RTR_QP),
	COMMAND(RTR2RTS_QP),
	COMMAND(RTS2RTS_QP),
	COMMAND(SQE2RTS_QP),
	COMMAND(2ERR_QP),
	COMMAND(RTS2SQD_QP),
	COMMAND(SQD2RTS_QP),
	COMMAND(2RST_QP),
	COMMAND(QUERY_QP),
	COMMAND(CONF_SPECIAL_QP),
	COMMAND(MAD_IFC),
	COMMAND(READ_MGM),
	COMMAND(WRITE_MGM),
	COMMAND(MGID_HASH),
	COMMAND(RESIZE_CQ),
	COMMAND(INIT2INIT_QP),
	COMMAND(SYNC_TPT),
	COMMAND(DIAG_RPRT),
	COMMAND(NOP),
	COMMAND(MOD_STAT_CFG),
	COMMAND(SW2HW_SRQ),
	COMMAND(HW2SW_SRQ),
	COMMAND(QUERY_SRQ),
	COMMAND(SQD2SQD_QP),
	COMMAND(ARM_SRQ),
	COMMAND(QUERY_PORT),
	COMMAND(SET_NODE),
	COMMAND(SENSE_PORT),
	COMMAND(QUERY_FUNC),
	COMMAND(GET_OP_REQ),
	COMMAND(MAD_DEMUX),
	COMMAND(RUN_FW),
	COMMAND(ENABLE_LAM),
	COMMAND(UNMAP_ICM),
	COMMAND(MAP_ICM),
	COMMAND(UNMAP_ICM_AUX),
	COMMAND(MAP_ICM_AUX),
	COMMAND(SET_ICM_SIZE),
	COMMAND(UNMAP_FA),
	COMMAND(MAP_FA),
	COMMAND(RESIZE_SRQ),
	{},
};

const struct card_name command_status_names[] = {
	{ "ok", MFHCA_STATUS_OK },
	{ "internal", MFHCA_STATUS_INTERNAL },
	{ "bad_opcode", MFHCA_STATUS_BAD_OPCODE },
	{ "bad_param", MFHCA_STATUS_BAD_PARAM },
	{ "bad_sys_state", MFHCA_STATUS_BAD_SYS_STATE },
	{ "bad_resource", MFHCA_STATUS_BAD_RESOURCE },
	{ "busy", MFHCA_STATUS_BUSY },
	{ "memory_error", MFHCA_STATUS_MEMORY_ERROR },
	{ "over_limit", MFHCA_STATUS_OVER_LIMIT },
	{ "bad_res_state", MFHCA_STATUS_BAD_RES_STATE },
	{ "bad_index", MFHCA_STATUS_BAD_INDEX },
	{ "bad_flash", MFHCA_STATUS_BAD_FLASH },
	{ "bad_qp_state", MFHCA_STATUS_BAD_QP_STATE },
	{ "bad_segment", MFHCA_STATUS_BAD_SEGMENT },
	{ "region_bound", MFHCA_STATUS_REGION_BOUND },
	{ "no_card_memory", MFHCA_STATUS_NO_CARD_MEMORY },
	{ "bad_packet", MFHCA_STATUS_BAD_PACKET },
	{ "bad_size", MFHCA_STATUS_BAD_SIZE },
	{},
};

/* Events and syndromes have libibverbs's names, less the prefix. */
const struct card_name event_names[] = {
	{ "qp_fatal", MFHCA_EVENT_QP_FATAL },
	{ "qp_req_err", MFHCA_EVENT_QP_INVALID_REQUEST },
	{ "qp_access_err", MFHCA_EVENT_QP_ACCESS_ERROR },
	{ "cq_err", MFHCA_EVENT_CQ_ERROR },
	{},
};

const struct card_name syndrome_names[] = {
	{ "success", MFHCA_SYN_NONE },
	{ "loc_len_err", MFHCA_SYN_LOCAL_LENGTH },
	{ "loc_qp_op_err", MFHCA_SYN_LOCAL_QP_OP },
	{ "loc_prot_err", MFHCA_SYN_LOCAL_PROTECTION },
	{ "wr_flush_err", MFHCA_SYN_FLUSHED },
	{ "mw_bind_err", MFHCA_SYN_WINDOW_BIND },
	{ "bad_resp_err", MFHCA_SYN_BAD_RESPONSE },
	{ "loc_access_err", MFHCA_SYN_LOCAL_ACCESS },
	{ "rem_inv_req_err", MFHCA_SYN_REMOTE_INVALID },
	{ "rem_access_err", MFHCA_SYN_REMOTE_ACCESS },
	{ "rem_op_err", MFHCA_SYN_REMOTE_OP },
	{ "retry_exc_err", MFHCA_SYN_RETRY_EXCEEDED },
	{ "rnr_retry_exc_err", MFHCA_SYN_RNR_RETRY_EXCEEDED },
	{},
};

const struct card_name opcode_names[] = {
	{ "SEND", MFHCA_WQE_SEND },
	{ "SEND_WITH_IMM", MFHCA_WQE_SEND_IMM },
	{ "SEND_WITH_INV", MFHCA_WQE_SEND_INVALIDATE },
	{ "WRITE", MFHCA_WQE_WRITE },
	{ "WRITE_WITH_IMM", MFHCA_WQE_WRITE_IMM },
	{ "READ", MFHCA_WQE_READ },
	{ "CMP_AND_SWP", MFHCA_WQE_COMPARE_SWAP },
	{ "FETCH_AND_ADD", MFHCA_WQE_FETCH_ADD },
	{ "ATOMIC_WRITE", MFHCA_WQE_ATOMIC_WRITE },
	{ "FLUSH", MFHCA_WQE_FLUSH },
	{ "BIND_MW", MFHCA_WQE_BIND },
	{ "REG_MR", MFHCA_WQE_FAST_REGISTER },
	{ "LOCAL_INV", MFHCA_WQE_INVALIDATE },
	{},
};

const struct card_name qp_state_names[] = {
	{ "RESET", MFHCA_QP_RESET },
	{ "INIT", MFHCA_QP_INIT },
	{ "RTR", MFHCA_QP_RTR },
	{ "RTS", MFHCA_QP_RTS },
	{ "SQE", MFHCA_QP_SQE },
	{ "SQD", MFHCA_QP_SQD },
	{ "ERR", MFHCA_QP_ERROR },
	{ "SQD", MFHCA_QP_DRAINING },
	{},
};

const struct card_name transport_names[] = {
	{ "RC", MFHCA_RC },   { "UC", MFHCA_UC },   { "UD", MFHCA_UD },
	{ "XRC", MFHCA_XRC }, { "MLX", MFHCA_MLX }, {},
};

const char *name_of(const struct card_name *table, __u32 value)
{
	while (table->name && table->value != value)
		table++;
	return table->name ?: "unknown";
}

const char *article_for(__u8 opcode)
{
	return opcode == MFHCA_WQE_ATOMIC_WRITE ? "an" : "a";
}
