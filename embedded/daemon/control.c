// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The requests that a fabric's daemon and `mfhca serve` both answer. */
#include <errno.h>

#include "daemon.h"

int control_answer(struct card_switch *sw, struct message *message)
{
	const struct cable_change *change = &message->cable;
	const __u32 size = message->size;
	struct card *card;

	message->size = 0;
	switch (message->type) {
	case REQUEST_ADD_RULE:
		if (size != sizeof(*message->rules))
			return -EINVAL;
		message->size = size;
		return card_switch_add_rule(sw, message->rules);
	case REQUEST_LIST_RULES:
		message->size = card_switch_list_rules(sw, message->rules) *
				sizeof(*message->rules);
		return 0;
	case REQUEST_CLEAR_RULES:
		return card_switch_clear_rules(sw, message->value, 0) ||
				       !message->value ?
			       0 :
			       -ENOENT;
	case REQUEST_PLUG:
		if (size != sizeof(*change))
			return -EINVAL;
		message->size = size;
		card = card_switch_card(sw, change->card);
		return card && card_plug(card, change->port, change->plugged) ?
			       0 :
			       -ENODEV;
	default:
		return -EOPNOTSUPP;
	}
}

void control_reset(struct card_switch *sw)
{
	struct card *card;

	card_switch_clear_rules(sw, 0, 0);
	for (unsigned int i = 0; (card = card_switch_card(sw, i)); i++)
		for (unsigned int port = 1; card_plug(card, port, true); port++)
			;
}
