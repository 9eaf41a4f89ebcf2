// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Returns a card to its state at power-on. */
#include <string.h>

#include "card/link/bounce.h"
#include "port.h"
#include "reset.h"

#define CLEAR(array, count) memset(array, 0, (count) * sizeof((array)[0]))

/* Touches only what has been used, as most of the tables never are. */
void firmware_reset(struct card *card)
{
	struct card_firmware *firmware = card->firmware;
	struct card_state *state = card->state;

	memset(firmware->routes, 0, sizeof(firmware->routes));
	port_close_all(card);
	port_init_card(card);
	for (__u32 i = 0; i < firmware->qps_used; i++)
		bounce_close(card, &state->qps[i]);

	CLEAR(state->special_qps, ARRAY_SIZE(state->special_qps));
	CLEAR(state->live_qps.words, ARRAY_SIZE(state->live_qps.words));
	CLEAR(state->crowd.words, ARRAY_SIZE(state->crowd.words));
	CLEAR(state->errors, ARRAY_SIZE(state->errors));
	CLEAR(state->qps, firmware->qps_used);
	CLEAR(state->cqs, firmware->cqs_used);
	CLEAR(state->srqs, firmware->srqs_used);
	CLEAR(state->mrs, firmware->mrs_used);
	for (__u32 page = 0; page < firmware->icm_used; page++) {
		if (state->icm[page])
			state->icm[page] = 0;
		if (firmware->icm_refcounts[page])
			firmware->icm_refcounts[page] = 0;
	}
	memset(&firmware->stage, 0,
	       (char *)firmware->icm_refcounts - (char *)&firmware->stage);
}

void card_reset(struct card *card)
{
	pthread_mutex_lock(&card->firmware->mutex);
	firmware_reset(card);
	card->firmware->is_owned = false;
	pthread_mutex_unlock(&card->firmware->mutex);
}
