// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* ConnectX's report of transport errors. Linux shows it in hw_counters/. */
#include "connectx.h"

static const struct {
	__u16 offset;
	__u8 side;
	__u8 error;
} counters[] = {
	{ 0x000, CARD_IN, MFHCA_SYN_LOCAL_LENGTH },
	{ 0x004, CARD_OUT, MFHCA_SYN_LOCAL_LENGTH },
	{ 0x008, CARD_IN, MFHCA_SYN_LOCAL_QP_OP },
	{ 0x00c, CARD_OUT, MFHCA_SYN_LOCAL_QP_OP },
	{ 0x018, CARD_IN, MFHCA_SYN_LOCAL_PROTECTION },
	{ 0x01c, CARD_OUT, MFHCA_SYN_LOCAL_PROTECTION },
	{ 0x020, CARD_IN, MFHCA_SYN_FLUSHED },
	{ 0x024, CARD_OUT, MFHCA_SYN_FLUSHED },
	{ 0x02c, CARD_OUT, MFHCA_SYN_WINDOW_BIND },
	{ 0x034, CARD_OUT, MFHCA_SYN_BAD_RESPONSE },
	{ 0x044, CARD_OUT, MFHCA_SYN_REMOTE_INVALID },
	{ 0x048, CARD_IN, MFHCA_SYN_REMOTE_INVALID },
	{ 0x04c, CARD_OUT, MFHCA_SYN_REMOTE_ACCESS },
	{ 0x050, CARD_IN, MFHCA_SYN_REMOTE_ACCESS },
	{ 0x054, CARD_OUT, MFHCA_SYN_REMOTE_OP },
	{ 0x05c, CARD_OUT, MFHCA_SYN_RETRY_EXCEEDED },
	{ 0x064, CARD_OUT, MFHCA_SYN_RNR_RETRY_EXCEEDED },
	{ 0x068, CARD_IN, CARD_ERROR_RNR_NAK },
	{ 0x06c, CARD_OUT, CARD_ERROR_RNR_NAK },
	{ 0x100, CARD_IN, CARD_ERROR_SEQUENCE },
	{ 0x118, CARD_IN, CARD_ERROR_DATAGRAM_DROPPED },
	{ 0x1a0, CARD_IN, CARD_ERROR_CQ_OVERRUN },
};

int connectx_report_errors(struct card *card, struct card_command *command)
{
	struct cx_diagnostics *out = command->out;

	for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
		out->words[counters[i].offset / sizeof(__be32)] = mfhca_to_be32(
			card->state
				->errors[counters[i].side][counters[i].error]);
	return MFHCA_STATUS_OK;
}
