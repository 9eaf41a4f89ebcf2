// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Creates cards, and gives the host their BARs, doorbells and audit. */
#include <errno.h>
#include <stdlib.h>

#include "card/mad/agent.h"
#include "card/variant.h"
#include "image.h"
#include "port.h"

static const struct card_firmware_image *const images[] = {
	&card_arbel_firmware,
	&card_connectx_firmware,
	&card_tavor_firmware,
};

struct card_switch *card_switch_create(void *memory, struct card_host *host,
				       const __u16 *pci_devices,
				       unsigned int cards, unsigned int ports,
				       bool strict)
{
	struct card_switch_state *state = memory;
	struct card_switch *sw;

	for (unsigned int i = 0; i < cards && i < CARD_MAX_CARDS; i++)
		state->pci_devices[i] = pci_devices[i];
	state->started = card_now();
	state->count = cards;
	state->ports_per_card = ports;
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
		card->firmware->serial = DEFAULT_SERIAL;
		for (size_t j = 0; j < ARRAY_SIZE(images); j++)
			if (images[j]->chip == card->chip)
				card->firmware->image = images[j];
		port_init_card(card);
	}
	port_init_switch(sw);
	sw->manage = switch_manage;
	return sw;
}

bool card_switch_use_ethernet(struct card_switch *sw)
{
	for (unsigned int i = 0; i < sw->count; i++)
		if (!sw->cards[i].firmware->image->has_ethernet)
			return false;
	sw->state->is_ethernet = true;
	for (unsigned int i = 0; i < sw->count; i++)
		port_init_card(&sw->cards[i]);
	return true;
}

void card_switch_flood_multicast(struct card_switch *sw)
{
	sw->state->always_floods = true;
}

void card_switch_set_serial(struct card_switch *sw, __u32 serial)
{
	for (unsigned int i = 0; i < sw->count; i++) {
		sw->cards[i].firmware->serial = serial;
		port_init_card(&sw->cards[i]);
	}
}

void card_set_variants(struct card *card, __u32 variants)
{
	card->state->variants = variants;
	card_reset(card);
}

void card_enable_msix(struct card *card, bool enabled)
{
	card->firmware->msix_is_off = !enabled;
}

bool card_asserts_intx(struct card *card)
{
	return card->firmware->asserts_intx;
}

__u64 card_bar_size(const struct card *card, unsigned int bar)
{
	if (bar == MFHCA_BAR_REGS)
		return MFHCA_REGS_SIZE;
	if (bar == MFHCA_BAR_MEMORY)
		return card_is(card, CARD_HIDDEN_MEMORY) ? 0 :
							   card->memory.size;
	return bar == MFHCA_BAR_UAR ? card_model(card)->uar_size : 0;
}

void *card_memory(const struct card *card)
{
	return (void *)card->memory.cpu;
}

/*
 * INIT_HCA can space the UARs, and the BlueFlame pages after them, further
 * apart than 4 KiB. Moves *@offset to where it would be without that. Returns
 * false for the gap after a page.
 */
static bool pack_pages(const struct card *card, __u64 *offset)
{
	const __u64 area = (__u64)CARD_UARS * MFHCA_PAGE_SIZE;
	const __u64 stride = (__u64)MFHCA_PAGE_SIZE
			     << MFHCA_GET(&card->firmware->profile,
					  MFHCA_INIT_LOG_UAR_PAGES);
	const __u64 within = *offset % stride;

	*offset = *offset / area * area +
		  *offset % area / stride * MFHCA_PAGE_SIZE + within;
	return within < MFHCA_PAGE_SIZE;
}

static void write_doorbell(struct card *card, __u64 offset, __u64 value)
{
	const struct card_firmware_image *image = card->firmware->image;
	__u32 uar = offset / MFHCA_PAGE_SIZE;

	if (!image->is_eq_doorbell || !image->is_eq_doorbell(offset)) {
		card_doorbell(card, uar, offset % MFHCA_PAGE_SIZE, value);
		return;
	}
	pthread_mutex_lock(&card->firmware->mutex);
	image->ring_eq(card, uar, offset % MFHCA_PAGE_SIZE, value);
	pthread_mutex_unlock(&card->firmware->mutex);
}

void card_write_uar64(struct card *card, __u64 offset, __u64 value)
{
	if (pack_pages(card, &offset))
		write_doorbell(card, offset, value);
}

void card_write_uar32(struct card *card, __u64 offset, __u32 value)
{
	struct card_firmware *firmware = card->firmware;
	__u32 *first;

	if (!pack_pages(card, &offset))
		return;
	first = &firmware->half_doorbells[offset / MFHCA_PAGE_SIZE];
	if (firmware->image->has_one_word &&
	    firmware->image->has_one_word(offset))
		write_doorbell(card, offset, (__u64)value << 32);
	else if (offset % sizeof(__u64))
		write_doorbell(card, offset - sizeof(value),
			       (__u64)*first << 32 | value);
	else
		*first = value;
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
