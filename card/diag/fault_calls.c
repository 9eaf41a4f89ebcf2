// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Applies fault rules to a program's verbs and connections. Each process counts
 * its own, so its faults do not depend on what the others do.
 */
#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "card/thread.h"
#include "fault.h"
#include "rule_verbs.h"

bool card_may_have_rules(const struct card_switch *sw)
{
	return is_instrumented(sw->cards);
}

/* A process's threads share its count. */
static bool fires(struct card *card, __u32 client, unsigned int index,
		  const struct card_rule *rule)
{
	_Atomic __u64 *tally = &client_of(card, client)->tallies[index];
	__u64 before = *tally, after;

	do
		after = (__u64)rule->id << 32 |
			(before >> 32 == rule->id ? (__u32)(before + 1) : 1);
	while (!atomic_compare_exchange_weak(tally, &before, after));
	return fault_note_match(card, index, rule, after);
}

static bool is_for_verb(const struct card_rule *rule, const char *verb)
{
	return rule->verb && !strcmp(verb_name(rule->verb), verb);
}

bool card_has_rule_for_verb(struct card_switch *sw, __u32 client,
			    const char *verb)
{
	struct card_rule rule;

	for (unsigned int i = 0; i < CARD_RULES; i++)
		if (fault_read_rule(sw->cards, i, client, &rule) &&
		    is_for_verb(&rule, verb))
			return true;
	return false;
}

static void sleep_for(__u32 microseconds)
{
	struct timespec left = { microseconds / 1000000,
				 microseconds % 1000000 * NS_PER_US };

	/* Not nanosleep(), at which a thread could be cancelled. */
	while (syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &left, &left) &&
	       errno == EINTR)
		;
}

static void log_firing(struct card *card, __u32 client,
		       const struct card_rule *rule)
{
	SCRATCH(char, text, CARD_LINE_SIZE);

	card_rule_format(rule, text);
	card_log(card, client, CARD_EXPLAIN, "fault %u (%s) fires", rule->id,
		 text);
}

int card_fault_for_verb(struct card_switch *sw, __u32 client, const char *verb,
			__u32 qpn)
{
	struct card_rule rule, chosen = {};

	for (unsigned int i = 0; i < CARD_RULES; i++)
		if (fault_read_rule(sw->cards, i, client, &rule) &&
		    is_for_verb(&rule, verb) &&
		    (!rule.qpn || rule.qpn == qpn) &&
		    fires(sw->cards, client, i, &rule) &&
		    (!chosen.id || rule.id < chosen.id))
			chosen = rule;
	if (!chosen.id)
		return 0;
	log_firing(sw->cards, client, &chosen);
	if (chosen.effect == CARD_GIVE_ERRNO)
		return chosen.value;
	sleep_for(chosen.value);
	return 0;
}

/* A rule that is for both ends of a connection counts it once. */
static bool has_counted_connector(const struct card *card,
				  const struct card_rule *rule, __u32 connector)
{
	return connector && rule->operations & CARD_OP_CONNECT &&
	       (!rule->run || rule->run == client_of(card, connector)->run);
}

static bool is_for_connection(const struct card *card,
			      const struct card_rule *rule,
			      const struct card_connection *end)
{
	if (rule->effect == CARD_DISCONNECT ? end->is_datagram : end->new_rule)
		return false;
	return rule->operations & end->operation &&
	       (!rule->port || rule->port == end->port) &&
	       (!end->new_rule || rule->id == end->new_rule) &&
	       !has_counted_connector(card, rule, end->connector);
}

struct card_rule card_fault_for_connection(struct card_switch *sw,
					   const struct card_connection *end)
{
	struct card_rule rule, chosen = {};

	for (unsigned int i = 0; i < CARD_RULES; i++)
		if (fault_read_rule(sw->cards, i, end->client, &rule) &&
		    is_for_connection(sw->cards, &rule, end) &&
		    fires(sw->cards, end->client, i, &rule) &&
		    (!chosen.id || rule.id < chosen.id))
			chosen = rule;
	return chosen;
}
