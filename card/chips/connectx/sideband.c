// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * A management controller that shares the card. For it, the firmware asks the
 * driver to join an Ethernet group whenever a port opens.
 */
#include "card/diag/violation.h"
#include "card/firmware/port.h"
#include "card/variant.h"
#include "connectx.h"

int connectx_open_port(struct card *card, struct card_command *command)
{
	const int status = port_open(card, command);
	struct mfhca_eqe eqe = {};

	if (status != MFHCA_STATUS_OK || !card_is(card, CARD_SIDEBAND))
		return status;
	card->firmware->requests++;
	MFHCA_SET(&eqe, MFHCA_EQE_TYPE, CX_EVENT_REQUEST);
	connectx_raise(card, &eqe);
	return MFHCA_STATUS_OK;
}

int connectx_request(struct card *card, struct card_command *command)
{
	struct cx_request *out = command->out;

	if (!card->firmware->requests) {
		card_violation(card, "the firmware has made no request");
		return MFHCA_STATUS_BAD_SYS_STATE;
	}
	if (command->op_modifier == CX_OPMOD_ANSWER) {
		card->firmware->requests--;
		return MFHCA_STATUS_OK;
	}
	MFHCA_SET(out, CX_REQUEST_TYPE, CX_REQUEST_MEMBERSHIP);
	MFHCA_SET(out, CX_REQUEST_PROTOCOL, CX_PROTOCOL_ETHERNET);
	return MFHCA_STATUS_OK;
}
