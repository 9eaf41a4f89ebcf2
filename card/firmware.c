// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Making cards, and looking at them from outside. */
#include <errno.h>
#include <stdlib.h>

#include "firmware.h"

static const struct card_firmware_image *const images[] = {
	&card_arbel_firmware
};

struct card_switch *card_switch_create(void *memory, struct card_host *host,
				       __u16 pci_device, unsigned int cards,
				       bool strict)
{
	struct card_switch_state *state = memory;
	struct card_switch *sw;

	state->pci_device = pci_device;
	state->count = cards;
	state->strict = strict;
	sw = card_switch_join(memory, host);
	if (!sw)
		return NULL;

	for (unsigned int i = 0; i < cards; i++) {
		struct card *card = &sw->cards[i];

		card->firmware = calloc(1, sizeof(*card->firmware));
		if (!card->firmware) {
			card_switch_leave(sw);
			errno = ENOMEM;
			return NULL;
		}
		pthread_mutex_init(&card->firmware->mutex, NULL);
		for (size_t j = 0; j < ARRAY_SIZE(images); j++)
			if (images[j]->chip == card->chip)
				card->firmware->image = images[j];
		port_init_all(card);
	}
	return sw;
}

__u64 card_bar_size(const struct card *card, unsigned int bar)
{
	if (bar == MFHCA_BAR_REGS)
		return MFHCA_REGS_SIZE;
	return bar == MFHCA_BAR_UAR ? card->firmware->image->uar_size : 0;
}

struct card_audit card_audit(struct card *card)
{
	struct card_firmware *firmware = card->firmware;
	struct card_audit audit;

	pthread_mutex_lock(&firmware->mutex);
	audit.violations = card->state->violations;
	audit.mapped_pages = firmware->firmware_pages + firmware->aux_pages +
			     firmware->icm_pages;
	audit.objects = firmware->objects;
	pthread_mutex_unlock(&firmware->mutex);
	return audit;
}
