// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Sets clients' debug flags and fault rules, in the firmware's process. */
#include <errno.h>
#include <pthread.h>

#include "card/engine/state.h"
#include "instruments.h"

/* The debug flags that the data path must look out for. */
#define COSTLY (CARD_TRACE | CARD_LATE_DMA)

__thread struct card_caller card_caller;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

bool caller_wants(enum card_debug_flag flag)
{
	return card_caller.sw && card_client_wants(card_caller.sw->cards,
						   card_caller.client, flag);
}

int caller_injected_error(const char *verb)
{
	return card_caller.sw ?
		       card_fault_for_verb(card_caller.sw, card_caller.client,
					   verb, 0) :
		       0;
}

void caller_log(enum card_debug_flag topic, const char *format, ...)
{
	va_list arguments;

	if (!card_caller.sw)
		return;
	va_start(arguments, format);
	card_vlog(card_caller.sw->cards, card_caller.client, topic, "", format,
		  arguments);
	va_end(arguments);
}

static void count_instruments(struct card_switch *sw, int change)
{
	sw->state->instruments += change;
	for (unsigned int i = 0; change && i < sw->count; i++)
		sw->cards[i].state->instrumented = sw->state->instruments;
}

void instruments_count(struct card_switch *sw, int change)
{
	pthread_mutex_lock(&mutex);
	count_instruments(sw, change);
	pthread_mutex_unlock(&mutex);
}

void card_switch_set_client(struct card_switch *sw, __u32 number,
			    unsigned int debug_flags, __u32 run)
{
	struct card_client *client = client_of(sw->cards, number);

	pthread_mutex_lock(&mutex);
	count_instruments(sw, !!(debug_flags & COSTLY) -
				      !!(client->debug_flags & COSTLY));
	client->debug_flags = debug_flags;
	client->has_had_xrc_srq = false;
	client->run = run;
	client->terminal = 0;
	for (unsigned int i = 0; i < CARD_RULES; i++)
		client->tallies[i] = 0;
	client->knows_limit = false;
	client->suppressed = 0;
	client->paid_until = 0;
	pthread_mutex_unlock(&mutex);
}

void card_switch_set_terminal(struct card_switch *sw, __u32 number,
			      __u64 terminal)
{
	client_of(sw->cards, number)->terminal = terminal;
}

void card_revoke_uar(struct card *card, __u32 uar, bool is_revoked)
{
	card->state->uar_is_revoked[uar % CARD_UARS] = is_revoked;
}

int card_switch_add_rule(struct card_switch *sw, struct card_rule *rule)
{
	struct card_rule_slot *slot = sw->state->rules,
			      *end = slot + CARD_RULES;

	if (!card_rule_is_valid(rule))
		return -EINVAL;
	pthread_mutex_lock(&mutex);
	while (slot < end && slot->id)
		slot++;
	if (slot < end) {
		rule->id = ++sw->state->last_rule;
		slot->rule = *rule;
		slot->matched = 0;
		slot->fired = 0;
		slot->id = rule->id;
		count_instruments(sw, 1);
	}
	pthread_mutex_unlock(&mutex);
	return slot < end ? 0 : -ENOSPC;
}

unsigned int card_switch_clear_rules(struct card_switch *sw, __u32 id,
				     __u32 run)
{
	unsigned int count = 0;

	pthread_mutex_lock(&mutex);
	for (struct card_rule_slot *slot = sw->state->rules;
	     slot < sw->state->rules + CARD_RULES; slot++) {
		if (!slot->id || (id && slot->id != id) ||
		    (run && slot->rule.run != run))
			continue;
		slot->id = 0;
		count_instruments(sw, -1);
		count++;
	}
	pthread_mutex_unlock(&mutex);
	return count;
}

unsigned int card_switch_list_rules(struct card_switch *sw,
				    struct card_rule rules[CARD_RULES])
{
	unsigned int count = 0;

	pthread_mutex_lock(&mutex);
	for (const struct card_rule_slot *slot = sw->state->rules;
	     slot < sw->state->rules + CARD_RULES; slot++) {
		if (!slot->id)
			continue;
		rules[count] = slot->rule;
		rules[count].matched = slot->matched;
		rules[count++].fired = slot->fired;
	}
	pthread_mutex_unlock(&mutex);
	return count;
}
