// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* A process's handles on a switch and its cards. */
#include <errno.h>
#include <stdlib.h>

#include "card/link/transport.h"
#include "card/roce/transport.h"

static const struct card_chip *const chips[] = { &card_arbel, &card_connectx,
						 &card_tavor };

/* Where card memory is on the bus: far above all that a host has. */
#define MEMORY_ADDRESS (~0ULL << 32)

/*
 * The size of the shared state, plus the card memory of the first @with_memory
 * cards.
 */
static size_t bytes_before(const __u16 *pci_devices, unsigned int cards,
			   unsigned int with_memory)
{
	size_t size = sizeof(struct card_switch_state) +
		      cards * sizeof(struct card_state);

	size += -size % MFHCA_PAGE_SIZE;
	for (unsigned int i = 0; i < with_memory; i++) {
		const struct card_model *model = card_model_of(pci_devices[i]);

		size += model ? model->memory_size : 0;
	}
	return size;
}

size_t card_switch_size(const __u16 *pci_devices, unsigned int cards)
{
	return bytes_before(pci_devices, cards, cards) +
	       CARD_QPS * sizeof(struct roce_qp);
}

static const struct card_chip *find_chip(__u16 pci_device)
{
	for (size_t i = 0; i < ARRAY_SIZE(chips); i++)
		if (chips[i]->pci_device == pci_device)
			return chips[i];
	return NULL;
}

static bool is_valid(const struct card_switch_state *state)
{
	if (!state->count || state->count > CARD_MAX_CARDS ||
	    !state->ports_per_card || state->ports_per_card > CARD_PORTS)
		return false;
	for (unsigned int i = 0; i < state->count; i++)
		if (!find_chip(state->pci_devices[i]))
			return false;
	return true;
}

struct card_switch *card_switch_join(void *memory, struct card_host *host)
{
	struct card_switch_state *state = memory;
	const __u16 *devices = state->pci_devices;
	struct card_switch *sw;

	if (!is_valid(state)) {
		errno = EINVAL;
		return NULL;
	}

	sw = calloc(1, sizeof(*sw));
	if (!sw)
		return NULL;
	sw->state = state;
	sw->transports[false] = &link_transport;
	sw->transports[true] = &roce_transport;
	sw->send_datagram = roce_send_datagram;
	sw->roce_qps =
		memory + bytes_before(devices, state->count, state->count);
	sw->count = state->count;
	for (unsigned int i = 0; i < sw->count; i++)
		sw->cards[i] = (struct card){
			.state = &state->cards[i],
			.host = host,
			.chip = find_chip(devices[i]),
			.sw = sw,
			.index = i,
			.strict = state->strict,
			.memory.bus = card_model_of(devices[i])->memory_size ?
					      MEMORY_ADDRESS :
					      0,
			.memory.size = card_model_of(devices[i])->memory_size,
			.memory.cpu = (unsigned long)memory +
				      bytes_before(devices, sw->count, i),
		};
	return sw;
}

void card_switch_leave(struct card_switch *sw)
{
	for (unsigned int i = 0; i < sw->count; i++)
		free(sw->cards[i].firmware);
	free(sw);
}

void card_switch_use_wire(struct card_switch *sw, const struct card_wire *wire)
{
	sw->wire = wire;
	sw->state->roce.has_wire = true;
}

void card_set_wire_mtu(struct card_switch *sw, __u32 bytes)
{
	sw->state->roce.mtu = bytes;
}

bool card_switch_has_wire(const struct card_switch *sw)
{
	return sw->state->roce.has_wire;
}

struct card *card_switch_card(struct card_switch *sw, unsigned int index)
{
	return index < sw->count ? &sw->cards[index] : NULL;
}

const struct card_model *card_model(const struct card *card)
{
	return card_model_of(card->chip->pci_device);
}

void card_set_host(struct card *card, struct card_host *host)
{
	card->host = host;
}
