// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* A process's handles on a switch and its cards. */
#include <errno.h>
#include <stdlib.h>

#include "engine.h"

static const struct card_chip *const chips[] = { &card_arbel };

size_t card_switch_size(unsigned int cards)
{
	return sizeof(struct card_switch_state) +
	       cards * sizeof(struct card_state);
}

struct card_switch *card_switch_join(void *memory, struct card_host *host)
{
	struct card_switch_state *state = memory;
	const struct card_chip *chip = NULL;
	struct card_switch *sw;

	for (size_t i = 0; i < ARRAY_SIZE(chips); i++)
		if (chips[i]->pci_device == state->pci_device)
			chip = chips[i];
	if (!chip || !state->count || state->count > CARD_MAX_CARDS) {
		errno = EINVAL;
		return NULL;
	}

	sw = calloc(1, sizeof(*sw));
	if (!sw)
		return NULL;
	sw->state = state;
	sw->count = state->count;
	for (unsigned int i = 0; i < sw->count; i++)
		sw->cards[i] = (struct card){
			.state = &state->cards[i],
			.host = host,
			.chip = chip,
			.sw = sw,
			.index = i,
			.strict = state->strict,
		};
	return sw;
}

void card_switch_leave(struct card_switch *sw)
{
	for (unsigned int i = 0; i < sw->count; i++)
		free(sw->cards[i].firmware);
	free(sw);
}

struct card *card_switch_card(struct card_switch *sw, unsigned int index)
{
	return index < sw->count ? &sw->cards[index] : NULL;
}

void card_set_host(struct card *card, struct card_host *host)
{
	card->host = host;
}

void card_doorbell(struct card *card, __u32 uar, unsigned int offset,
		   __u64 value)
{
	card->chip->doorbell(card, uar, offset, value);
}
