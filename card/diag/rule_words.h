/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The words of a fault rule, and the other names that people have for them. */
#ifndef MFHCA_CARD_DIAG_RULE_WORDS_H
#define MFHCA_CARD_DIAG_RULE_WORDS_H

#include "spelling.h"

#define RULE_PREFIXES 4

enum rule_key {
	OP,
	QP,
	CMD,
	NTH,
	EVERY,
	PROB,
	SEED,
	STATUS,
	DELAY,
	DROP,
	EVENT,
	REPEAT,
	REORDER,
	VERB,
	ERRNO,
	PORT,
	REJECT,
	TIMEOUT,
	DISCONNECT,
	AFTER,
	/* Only another way to write the three effects on connections. */
	CM,
	KEYS
};

struct vocabulary {
	const char *kind;
	/* Rules are printed with these, and a complaint lists them. */
	const struct card_name *names;
	const struct card_name *aliases;
	/*
	 * The numbers that libibverbs has for them, which are not the card's.
	 */
	const struct card_name *numbers;
	/* Users may know the card's own numbers, from a driver's log. */
	bool values_are_known;
	const char *prefixes[RULE_PREFIXES];
};

extern const struct vocabulary rule_keys, rule_operations, rule_commands,
	rule_command_statuses, rule_statuses, rule_events;

/* What may become of a connection. Each one's value is its key. */
extern const struct vocabulary rule_fates;

/*
 * Verbs opcodes that a rule cannot single out. Each one's value is the
 * operation that includes it.
 */
extern const struct vocabulary rule_opcodes;

bool vocabulary_find(const struct vocabulary *words, const char *text,
		     __u32 *value);

#endif
