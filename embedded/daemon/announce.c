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

void announce(const char *line)
{
	for (unsigned int space = 0; space < BUS_SPACES; space++) {
		struct card *card = audience[space];

		if (card)
			card_log(card, space, CARD_EXPLAIN, "%s", line);
	}
}
