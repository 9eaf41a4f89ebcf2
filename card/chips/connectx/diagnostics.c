// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* ConnectX's report of transport errors. Linux shows it in hw_counters/. */
#include "card/mad/counters.h"
#include "connectx.h"

static const struct {
	__u16 offset;
	__u8 side;
	__u8 error;
} counters[] = {
	{ CX_DIAG_RQ_LLE, CARD_IN, MFHCA_SYN_LOCAL_LENGTH },
	{ CX_DIAG_SQ_LLE, CARD_OUT, MFHCA_SYN_LOCAL_LENGTH },
	{ CX_DIAG_RQ_LQPOE, CARD_IN, MFHCA_SYN_LOCAL_QP_OP },
	{ CX_DIAG_SQ_LQPOE, CARD_OUT, MFHCA_SYN_LOCAL_QP_OP },
	{ CX_DIAG_RQ_LPE, CARD_IN, MFHCA_SYN_LOCAL_PROTECTION },
	{ CX_DIAG_SQ_LPE, CARD_OUT, MFHCA_SYN_LOCAL_PROTECTION },
	{ CX_DIAG_RQ_WRFE, CARD_IN, MFHCA_SYN_FLUSHED },
	{ CX_DIAG_SQ_WRFE, CARD_OUT, MFHCA_SYN_FLUSHED },
	{ CX_DIAG_SQ_MWBE, CARD_OUT, MFHCA_SYN_WINDOW_BIND },
	{ CX_DIAG_SQ_BRE, CARD_OUT, MFHCA_SYN_BAD_RESPONSE },
	{ CX_DIAG_SQ_RIRE, CARD_OUT, MFHCA_SYN_REMOTE_INVALID },
	{ CX_DIAG_RQ_RIRE, CARD_IN, MFHCA_SYN_REMOTE_INVALID },
	{ CX_DIAG_SQ_RAE, CARD_OUT, MFHCA_SYN_REMOTE_ACCESS },
	{ CX_DIAG_RQ_RAE, CARD_IN, MFHCA_SYN_REMOTE_ACCESS },
	{ CX_DIAG_SQ_ROE, CARD_OUT, MFHCA_SYN_REMOTE_OP },
	{ CX_DIAG_SQ_TREE, CARD_OUT, MFHCA_SYN_RETRY_EXCEEDED },
	{ CX_DIAG_SQ_RREE, CARD_OUT, MFHCA_SYN_RNR_RETRY_EXCEEDED },
	{ CX_DIAG_RQ_RNR, CARD_IN, CARD_ERROR_RNR_NAK },
	{ CX_DIAG_SQ_RNR, CARD_OUT, CARD_ERROR_RNR_NAK },
	{ CX_DIAG_RQ_OOS, CARD_IN, CARD_ERROR_SEQUENCE },
	{ CX_DIAG_SQ_OOS, CARD_OUT, CARD_ERROR_SEQUENCE },
	{ CX_DIAG_RQ_UDSDPRD, CARD_IN, CARD_ERROR_DATAGRAM_DROPPED },
	{ CX_DIAG_RQ_DUP, CARD_IN, CARD_ERROR_DUPLICATE },
	{ CX_DIAG_SQ_TO, CARD_OUT, CARD_ERROR_TIMEOUT },
	{ CX_DIAG_CQ_OVERFLOWS, CARD_IN, CARD_ERROR_CQ_OVERRUN },
};

int connectx_report_errors(struct card *card, struct card_command *command)
{
	struct cx_diagnostics *out = command->out;

	if (command->in_modifier > port_count(card))
		return MFHCA_STATUS_BAD_PARAM;
	for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
		out->words[counters[i].offset / sizeof(__be32)] = mfhca_to_be32(
			counters_of_error(card, command->in_modifier,
					  counters[i].side, counters[i].error));
	return MFHCA_STATUS_OK;
}
