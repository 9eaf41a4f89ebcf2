// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Explanations that are no one process's, and so go to all. */
#include "internal.h"

/* By space: a card of the fabric, while a process is there. */
static struct card *_Atomic audience[BUS_SPACES];

void audience_add(struct process *process)
{
	audience[process->space] =
		card_switch_card(fabric_switch(process->fabric), 0);
}

void audience_remove(struct process *process)
{
	audience[process->space] = NULL;
}

static bool has_been_told(const struct card *card, unsigned int space)
{
	for (unsigned int earlier = 0; earlier < space; earlier++)
		if (audience[earlier] &&
		    card_clients_share_terminal(card, earlier, space))
			return true;
	return false;
}

void announce(const char *line)
{
	for (unsigned int space = 0; space < BUS_SPACES; space++) {
		struct card *card = audience[space];

		if (card && !has_been_told(card, space))
			card_log(card, space, CARD_EXPLAIN, "%s", line);
	}
}
