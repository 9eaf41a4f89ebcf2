// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Port counters. Each QP counts for itself, under locks that it holds anyway,
 * so that connections share no cache line; a query adds them up. They leave out
 * acknowledgements, and packets that no QP took.
 */
#include <stdint.h>
#include <string.h>
#include <sys/param.h>

#include "agent.h"
#include "card/firmware/firmware.h"
#include "card/link/switch.h"
#include "counters.h"

/* What every packet has beside its payload, in the words that are counted. */
#define PACKET_OVERHEAD \
	(sizeof(struct mfhca_lrh) + sizeof(struct mfhca_bth) + MFHCA_ICRC_SIZE)
#define RESPONSE_TIME 16

/* In the order of their bits in a Set. */
enum counter {
	WORDS_SENT,
	WORDS_RECEIVED,
	PACKETS_SENT,
	PACKETS_RECEIVED,
};

static void add_traffic(struct card_traffic *sum,
			const struct card_traffic *more)
{
	for (unsigned int way = 0; way < CARD_WAYS; way++) {
		sum->bytes[way] += more->bytes[way];
		sum->packets[way] += more->packets[way];
	}
}

void counters_add_qp(struct card_traffic *sum, const struct card_qp *qp)
{
	add_traffic(sum, &qp->requester.traffic);
	add_traffic(sum, &qp->responder.traffic);
}

struct card_traffic counters_of_port(struct card *card,
				     const struct card_port *port,
				     bool with_mads)
{
	const struct card_set *live = &card->state->live_qps;
	struct card_traffic sum = port->past_traffic;

	for (__u32 i = set_next(live, 0); i < CARD_QPS;
	     i = set_next(live, i + 1)) {
		const struct card_qp *qp = &card->state->qps[i];

		if (qp_port(card, qp) == port &&
		    (with_mads || qp->config.transport != MFHCA_MLX))
			counters_add_qp(&sum, qp);
	}
	return sum;
}

__u32 counters_of_error(const struct card *card, unsigned int port,
			unsigned int way, __u8 error)
{
	__u32 sum = 0;

	for (unsigned int each = 0; each <= CARD_PORTS; each++)
		if (!port || each == port)
			sum += card->state->errors[each][way][error];
	return sum;
}

struct card_totals card_switch_traffic(struct card_switch *sw)
{
	struct card_totals totals = { sw->state->roce.packets_out,
				      sw->state->roce.bytes_out };

	for (struct card *card = sw->cards; card < sw->cards + sw->count;
	     card++) {
		pthread_mutex_lock(&card->firmware->mutex);
		for (unsigned int port = 1; port <= port_count(card); port++) {
			struct card_traffic sum = counters_of_port(
				card, port_find(card, port), false);

			totals.packets += sum.packets[CARD_IN];
			totals.bytes += sum.bytes[CARD_IN];
		}
		pthread_mutex_unlock(&card->firmware->mutex);
	}
	return totals;
}

/* A port of the switch sends what the card's port receives. */
static void read_totals(const struct agent *agent, unsigned int switch_port,
			__u64 *totals)
{
	struct card_traffic sum =
		counters_of_port(link_card(agent->sw, switch_port),
				 link_far_end(agent->sw, switch_port), true);

	for (unsigned int way = 0; way < CARD_WAYS; way++) {
		bool sent = (way == CARD_OUT) == !!agent->card;

		totals[sent ? WORDS_SENT : WORDS_RECEIVED] =
			(sum.bytes[way] + sum.packets[way] * PACKET_OVERHEAD) /
			sizeof(__be32);
		totals[sent ? PACKETS_SENT : PACKETS_RECEIVED] =
			sum.packets[way];
	}
}

/* A counter stops at its highest value. */
static __u32 read_error(struct card_port *port, const __u32 *totals,
			unsigned int error, bool clears, __u32 highest)
{
	if (clears)
		port->errors_cleared_at[error] = totals[error];
	return MIN(totals[error] - port->errors_cleared_at[error], highest);
}

/* Only the wire damages or loses packets, and only the first port is on it. */
static void put_errors(const struct agent *agent, struct card_port *port,
		       struct mfhca_smp *mad, __u32 cleared)
{
	const _Atomic __u64 *wire = agent->sw->state->roce.counters;
	__u32 totals[CARD_PORT_ERRORS] = { [CARD_LINK_DOWNS] =
						   port->link_downs };

	if (port == port_find(agent->sw->cards, 1)) {
		totals[CARD_RECEIVE_ERRORS] = wire[ROCE_MALFORMED] +
					      wire[ROCE_BAD_ICRC] +
					      wire[ROCE_OVERFLOW];
		totals[CARD_SEND_DISCARDS] = wire[ROCE_NOT_SENT];
	}
	MFHCA_SET(mad, MFHCA_COUNTERS_LINK_DOWNED,
		  read_error(port, totals, CARD_LINK_DOWNS,
			     cleared & MFHCA_SELECT_LINK_DOWNED,
			     MFHCA_MAX(MFHCA_COUNTERS_LINK_DOWNED)));
	MFHCA_SET(mad, MFHCA_COUNTERS_RCV_ERRORS,
		  read_error(port, totals, CARD_RECEIVE_ERRORS,
			     cleared & MFHCA_SELECT_RCV_ERRORS,
			     MFHCA_MAX(MFHCA_COUNTERS_RCV_ERRORS)));
	MFHCA_SET(mad, MFHCA_COUNTERS_XMIT_DISCARDS,
		  read_error(port, totals, CARD_SEND_DISCARDS,
			     cleared & MFHCA_SELECT_XMIT_DISCARDS,
			     MFHCA_MAX(MFHCA_COUNTERS_XMIT_DISCARDS)));
}

static unsigned int port_counters(const struct agent *agent,
				  struct mfhca_smp *mad, bool sets,
				  bool extended)
{
	__u32 number = MFHCA_GET(mad, MFHCA_COUNTERS_PORT);
	__u32 selected = MFHCA_GET(mad, MFHCA_COUNTERS_SELECT);
	__u32 cleared = extended ? selected :
				   selected >> MFHCA_COUNTERS_FIRST_TRAFFIC_BIT;
	/* A card has no port 0, which stands for the one that was asked. */
	struct card_port *port = agent_port(
		agent, agent->card && !number ? agent->local_port : number);
	__u64 totals[CARD_COUNTERS] = {};

	if (!port)
		return MFHCA_SMP_BAD_VALUE;
	if (port->switch_port)
		read_totals(agent, port->switch_port, totals);

	memset(MFHCA_AT(mad, MFHCA_SMP_DATA), 0, MFHCA_PERFORMANCE_DATA_SIZE);
	MFHCA_SET(mad, MFHCA_COUNTERS_PORT, number);
	MFHCA_SET(mad, MFHCA_COUNTERS_SELECT, selected);
	if (!extended)
		put_errors(agent, port, mad, sets ? selected : 0);
	for (size_t i = 0; i < CARD_COUNTERS; i++) {
		__u64 value;

		if (sets && cleared >> i & 1)
			port->cleared_at[i] = totals[i];
		value = totals[i] - port->cleared_at[i];
		if (extended)
			mfhca_store64(MFHCA_AT(mad, MFHCA_COUNTERS_TRAFFIC_64) +
					      2 * i,
				      value);
		else
			MFHCA_AT(mad, MFHCA_COUNTERS_TRAFFIC)
		[i] = mfhca_to_be32(value < UINT32_MAX ? value : UINT32_MAX);
	}
	return 0;
}

unsigned int counters_answer(const struct agent *agent, struct mfhca_smp *mad,
			     bool sets)
{
	switch (MFHCA_GET(mad, MFHCA_SMP_ATTRIBUTE)) {
	case MFHCA_ATTR_CLASS_INFO:
		memset(MFHCA_AT(mad, MFHCA_SMP_DATA), 0,
		       MFHCA_PERFORMANCE_DATA_SIZE);
		MFHCA_SET(mad, MFHCA_CLASS_INFO_BASE_VERSION, 1);
		MFHCA_SET(mad, MFHCA_CLASS_INFO_VERSION, 1);
		MFHCA_SET(mad, MFHCA_CLASS_INFO_WIDE_TRAFFIC, 1);
		MFHCA_SET(mad, MFHCA_CLASS_INFO_RESPONSE_TIME, RESPONSE_TIME);
		return 0;
	case MFHCA_ATTR_COUNTERS:
		return port_counters(agent, mad, sets, false);
	case MFHCA_ATTR_COUNTERS_64:
		return port_counters(agent, mad, sets, true);
	default:
		return MFHCA_SMP_UNSUPPORTED;
	}
}
