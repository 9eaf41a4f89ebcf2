// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Fault rules: as a user writes them, and as a client sends them. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "card/control.h"
#include "card/diag/names.h"
#include "fuzz.h"

enum kind {
	TEXT,
	STRUCTURE,
	KINDS
};

/* What `mfhca fault list` shows of a rule is what the rule does. */
static void check_text_of(const struct card_rule *rule)
{
	char text[CARD_LINE_SIZE], complaint[CARD_LINE_SIZE];
	struct card_rule again;

	card_rule_format(rule, text);
	assert_true(card_rule_parse(&again, text, complaint));
	assert_int_equal(again.qpn, rule->qpn);
	assert_int_equal(again.command, rule->command);
	assert_int_equal(again.verb, rule->verb);
	assert_int_equal(again.port, rule->port);
	assert_int_equal(again.operations, rule->operations);
	assert_int_equal(again.timing, rule->timing);
	assert_int_equal(again.effect, rule->effect);
	assert_int_equal(again.count, rule->count);
	assert_int_equal(again.seed, rule->seed);
	assert_int_equal(again.value, rule->value);
}

static bool parse(struct bytes bytes)
{
	char *text = exact_copy(bytes, 1), complaint[CARD_LINE_SIZE];
	struct card_rule rule;
	bool taken = card_rule_parse(&rule, text, complaint);

	free(text);
	assert_int_equal(taken, !*complaint);
	for (const char *c = complaint; *c; c++)
		assert_true(isprint((unsigned char)*c));
	if (taken) {
		assert_true(card_rule_is_valid(&rule));
		check_text_of(&rule);
	}
	return taken;
}

static bool validate(struct bytes bytes)
{
	struct card_rule rule;

	TAKE(&bytes, rule);
	if (!card_rule_is_valid(&rule))
		return false;
	check_text_of(&rule);
	return true;
}

void target_begin(uint8_t variant)
{
}

bool target_step(uint8_t kind, struct bytes bytes)
{
	return kind % KINDS == TEXT ? parse(bytes) : validate(bytes);
}

void target_end(void)
{
}

static void add_seeds(const char *start, const char *end)
{
	char text[CARD_LINE_SIZE], complaint[CARD_LINE_SIZE];
	struct card_rule rule;

	snprintf(text, sizeof(text), "%s%s", start, end);
	seed_begin(0);
	seed_step(TEXT, text, strlen(text));
	assert_true(card_rule_parse(&rule, text, complaint));
	seed_begin(0);
	SEED_STEP(STRUCTURE, rule);
}

void target_set_up(void)
{
	static const char *const starts[] = {
		"op=send|write,nth=3,",
		"op=read|atomic,qp=0x48,every=10,",
		"prob=0.25,seed=7,",
	};
	static const char *const effects[] = {
		"drop",
		"delay=1.5ms",
		"delay=20us",
		"status=rem_access_err",
	};

	for (size_t i = 0; i < COUNT(starts); i++)
		for (size_t j = 0; j < COUNT(effects); j++)
			add_seeds(starts[i], effects[j]);
	add_seeds("op=packet,prob=1%,", "drop");
	add_seeds("op=packet,qp=0x48,", "delay=2ms");
	add_seeds("verb=ibv_reg_mr,nth=2,", "errno=ENOMEM");
	add_seeds("verb=post_send(),qp=9,", "delay=1ms");
	add_seeds("op=connect,port=7471,", "cm=reject");
	add_seeds("verb=rdma_accept,", "timeout=2s");
	add_seeds("every=2,after=5ms,", "disconnect");
	add_seeds("every=5,", "repeat");
	add_seeds("nth=9,", "reorder");
	for (const struct card_name *name = event_names; name->name; name++)
		add_seeds("event=", name->name);
	for (const struct card_name *name = command_names; name->name; name++)
		add_seeds("status=busy,cmd=", name->name);
}
