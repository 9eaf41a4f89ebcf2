// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * The attributes that only the switch has: SwitchInfo and its forwarding
 * tables.
 */
#include <string.h>

#include "agent.h"
#include "card/link/switch.h"

#define PORTS_PER_MASK 16

static void switch_info(struct card_switch_state *state, struct mfhca_smp *smp,
			bool sets)
{
	if (sets) {
		MFHCA_COPY(&state->info, smp, MFHCA_SWITCH_LINEAR_TOP);
		MFHCA_COPY(&state->info, smp, MFHCA_SWITCH_LIFETIME);
		/* Writing a one clears it. */
		if (MFHCA_GET(smp, MFHCA_SWITCH_PORT_CHANGED))
			MFHCA_SET(&state->info, MFHCA_SWITCH_PORT_CHANGED, 0);
	}
	memcpy(MFHCA_AT(smp, MFHCA_SMP_DATA),
	       MFHCA_AT(&state->info, MFHCA_SMP_DATA), MFHCA_SMP_DATA_SIZE);
	MFHCA_SET(smp, MFHCA_SWITCH_LINEAR_CAP, MFHCA_FIRST_MULTICAST_LID);
	MFHCA_SET(smp, MFHCA_SWITCH_MULTICAST_CAP, CARD_MULTICAST_LIDS);
}

static unsigned int linear_table(struct card_switch_state *state,
				 struct mfhca_smp *smp, bool sets)
{
	__u32 block = MFHCA_GET(smp, MFHCA_SMP_MODIFIER);
	__u8 *ports = (__u8 *)MFHCA_AT(smp, MFHCA_SMP_DATA);

	if (block >= MFHCA_FIRST_MULTICAST_LID / MFHCA_SMP_DATA_SIZE)
		return MFHCA_SMP_BAD_VALUE;
	for (unsigned int i = 0; i < MFHCA_SMP_DATA_SIZE; i++) {
		if (sets)
			switch_set_route(state, block * MFHCA_SMP_DATA_SIZE + i,
					 ports[i]);
		ports[i] = switch_route(state, block * MFHCA_SMP_DATA_SIZE + i);
	}
	return 0;
}

static unsigned int multicast_table(struct card_switch_state *state,
				    struct mfhca_smp *smp, bool sets)
{
	const size_t count = MFHCA_SMP_DATA_SIZE / sizeof(__be16);
	size_t block = MFHCA_GET(smp, MFHCA_MULTICAST_BLOCK);
	unsigned int shift =
		MFHCA_GET(smp, MFHCA_MULTICAST_POSITION) * PORTS_PER_MASK;
	__be16 *masks = (__be16 *)MFHCA_AT(smp, MFHCA_SMP_DATA);

	if (block >= CARD_MULTICAST_LIDS / count || shift > CARD_SWITCH_PORTS)
		return MFHCA_SMP_BAD_VALUE;
	state->routes_multicast |= sets && !state->always_floods;
	for (size_t i = 0; i < count; i++) {
		__u32 *switch_ports = &state->multicast[block * count + i];

		if (sets)
			*switch_ports = (*switch_ports & ~(0xffffU << shift)) |
					(__u32)mfhca_from_be16(masks[i])
						<< shift;
		masks[i] = mfhca_to_be16(*switch_ports >> shift);
	}
	return 0;
}

unsigned int switch_answer(struct card_switch *sw, struct mfhca_smp *smp,
			   bool sets)
{
	switch (MFHCA_GET(smp, MFHCA_SMP_ATTRIBUTE)) {
	case MFHCA_ATTR_SWITCH_INFO:
		switch_info(sw->state, smp, sets);
		return 0;
	case MFHCA_ATTR_LINEAR_TABLE:
		return linear_table(sw->state, smp, sets);
	case MFHCA_ATTR_MULTICAST_TABLE:
		return multicast_table(sw->state, smp, sets);
	default:
		return MFHCA_SMP_UNSUPPORTED;
	}
}
