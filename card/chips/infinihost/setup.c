// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The bring-up that Tavor and Arbel share. */
#include "card/firmware/port.h"
#include "infinihost.h"

#define UAR_SCRATCH_SIZE 32

void ih_report_limits(const struct card *card, struct mfhca_dev_lim *out)
{
	setup_report_limits(card, out);
	MFHCA_SET(out, IH_LIM_EQPC_SIZE, IH_EXTENDED_QPC_SIZE);
	MFHCA_SET(out, IH_LIM_UAR_SCRATCH_SIZE, UAR_SCRATCH_SIZE);
	MFHCA_SET(out, IH_LIM_MTU, card->firmware->image->mtu);
	MFHCA_SET(out, IH_LIM_PORT_WIDTH, CARD_PORT_WIDTHS);
	MFHCA_SET(out, IH_LIM_VL_CAP, CARD_VL_CAP);
	MFHCA_SET(out, IH_LIM_LOG_GIDS, __builtin_ctz(CARD_GIDS));
	MFHCA_SET(out, IH_LIM_LOG_PKEYS, __builtin_ctz(CARD_PKEYS));
}

int ih_open(struct card *card, const struct mfhca_init_hca *in)
{
	int status = setup_open(card, in, MFHCA_GET(in, IH_INIT_MGM_HASH_SIZE),
				sizeof(struct mfhca_mgm));

	if (status == MFHCA_STATUS_OK)
		card->firmware->layout.extended_qps =
			TABLE_BASE(card, in, IH_INIT_EQPC_BASE);
	return status;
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

const struct card_handler ih_handlers[] = {
	COMMAND(INIT_IB, port_open, WHEN_OPEN, IN(ih_init_port)),
	COMMAND(SET_IB, setup_set_port, WHEN_OPEN, IN(mfhca_set_port)),
	COMMAND(CONF_SPECIAL_QP, place_special_qps, WHEN_OPEN),
	COMMAND(RESIZE_CQ, resize_cq, WITH(MFHCA_OPMOD_RESIZE), WHEN_OPEN,
		IN(mfhca_cqc)),
	COMMAND(2RST_QP, reset_qp, WHEN_OPEN, OUT(mfhca_qp_mailbox)),
	{},
};
