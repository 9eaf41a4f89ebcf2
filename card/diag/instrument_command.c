// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Firmware commands under a fault rule or a trace. */
#include <stdio.h>

#include "card/firmware/firmware.h"
#include "fault.h"
#include "instrument_command.h"
#include "names.h"
#include "trace.h"

/* Gives a new command its status, or a time before which it does not run. */
void command_apply_faults(struct card *card, struct card_command *command)
{
	struct card_rule rule, chosen = {};
	char text[CARD_LINE_SIZE];

	for (unsigned int i = 0; i < CARD_RULES; i++)
		if (fault_read_rule(card, i, command->client, &rule) &&
		    rule.command && rule.command == command->opcode &&
		    fault_count(card, i, &rule, &card->firmware->tallies[i]) &&
		    (!chosen.id || rule.id < chosen.id))
			chosen = rule;
	if (!chosen.id)
		return;
	card_rule_format(&chosen, text);
	card_log(card, command->client, CARD_EXPLAIN, "fault %u (%s) fires",
		 chosen.id, text);
	if (chosen.effect == CARD_DELAY) {
		command->not_before = card_now() + chosen.value * NS_PER_US;
		return;
	}
	command->status = chosen.value;
	command_trace(card, command);
}

static void describe_mr(const struct card_mr *mr, char *text)
{
	static const char *const rights[] = { "local_read",    "local_write",
					      "remote_read",   "remote_write",
					      "remote_atomic", "mw_bind" };

	text += sprintf(text, ": key %#x, PD %u", mr->key, mr->pd);
	if (mr->kind != CARD_MR) {
		sprintf(text,
			is_mw(mr) ? ", a window" : ", for fast registration");
		return;
	}
	text += sprintf(text, ", %llu bytes at %#llx,", mr->length, mr->start);
	for (size_t i = 0; i < ARRAY_SIZE(rights); i++)
		if (mr->access >> i & 1)
			text += sprintf(text, " %s", rights[i]);
}

static void describe_qp(const struct card_qp *qp, char *text)
{
	const struct card_qp_config *config = &qp->config;
	char address[CARD_ADDRESS_SIZE];

	text += sprintf(text, ": %s QP in %s, PD %u, CQs %#x and %#x",
			name_of(transport_names, config->transport),
			name_of(qp_state_names, qp_state(qp)), config->pd,
			config->send_cq, config->receive_cq);
	if (qp_state(qp) == MFHCA_QP_INIT)
		return;
	text += sprintf(text, ", port %u", config->path.port);
	if (config->transport == MFHCA_UD || config->transport == MFHCA_MLX) {
		sprintf(text, ", Q_Key %#x", config->qkey);
		return;
	}
	describe_address(&config->path, address);
	sprintf(text,
		", to QP %#x at %s, MTU %u, send PSN %#x, receive PSN %#x",
		config->remote_qpn, address, 1U << config->log_mtu,
		qp->requester.psn, qp->responder.psn);
}

/* What a command that has succeeded has left in the card. */
static void describe(struct card *card, const struct card_command *command,
		     char *text)
{
	__u32 number = command->in_modifier;

	switch (command->opcode) {
	case MFHCA_CMD_SW2HW_MPT:
	case MFHCA_CMD_HW2SW_MPT:
		describe_mr(&card->state->mrs[number], text);
		break;
	case MFHCA_CMD_SW2HW_CQ:
	case MFHCA_CMD_RESIZE_CQ:
		sprintf(text, ": %u entries, EQ %u",
			1U << card_cq(card, number)->ring.log_size,
			card_cq(card, number)->eq);
		break;
	case MFHCA_CMD_SW2HW_SRQ:
	case MFHCA_CMD_ARM_SRQ:
		sprintf(text, ": PD %u, limit %u", card_srq(card, number)->pd,
			card_srq(card, number)->limit);
		break;
	case MFHCA_CMD_RST2INIT_QP ... MFHCA_CMD_SQD2RTS_QP:
	case MFHCA_CMD_INIT2INIT_QP:
	case MFHCA_CMD_SQD2SQD_QP:
		describe_qp(card_qp(card, number), text);
		break;
	case MFHCA_CMD_MAP_ICM:
	case MFHCA_CMD_UNMAP_ICM:
		sprintf(text, ": %u pages of ICM are mapped",
			card->firmware->icm_pages);
		break;
	default:
		break;
	}
}

void command_trace(struct card *card, const struct card_command *command)
{
	char detail[CARD_LINE_SIZE] = "";

	if (!card_client_wants(card, command->client, CARD_TRACE))
		return;
	if (command->status == MFHCA_STATUS_OK)
		describe(card, command, detail);
	card_log(card, command->client, CARD_TRACE,
		 "card %u: command %s %#x: %s%s", card->index,
		 name_of(command_names, command->opcode), command->in_modifier,
		 name_of(command_status_names, command->status), detail);
}
