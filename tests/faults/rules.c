// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The text of fault rules. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <cmocka.h>

#include "card/control.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))

static char text[CARD_LINE_SIZE];

static void a_rule_has_one_spelling_in_the_end(void **state)
{
	static const char *const rules[][2] = {
		{ "Status=REM_ACCESS_ERR,NTH=3,op=Write",
		  "op=write,nth=3,status=rem_access_err" },
		{ "op=atomic|send,qp=72,drop", "op=send|atomic,qp=0x48,drop" },
		{ "qp=0X48,every=010,event=CQ_ERR",
		  "qp=0x48,every=10,event=cq_err" },
		{ "prob=.25,delay=1.5MS", "prob=0.25,seed=0,delay=1500us" },
		{ "prob=1,seed=7,delay=2000ms", "prob=1,seed=7,delay=2s" },
		{ "cmd=sw2hw_cq,status=over_limit",
		  "cmd=SW2HW_CQ,status=over_limit" },
	};
	struct card_rule rule;

	for (size_t i = 0; i < ARRAY_SIZE(rules); i++) {
		assert_true(card_rule_parse(&rule, rules[i][0], text));
		card_rule_format(&rule, text);
		assert_string_equal(text, rules[i][1]);
	}
}

static void a_refusal_names_the_word_and_the_choices(void **state)
{
	static const char *const rules[][3] = {
		{ "", "key ''", "op, qp, cmd, nth" },
		{ "opp=send,drop", "key 'opp'", "status, delay, drop, event" },
		{ "op=post,drop", "op 'post'", "send, write, read, atomic" },
		{ "status=success", "status 'success'", "are loc_len_err, " },
		{ "status=busy", "status 'busy'", "rnr_retry_exc_err" },
		{ "cmd=NOP,status=rem_op_err", "'rem_op_err'", "over_limit" },
		{ "cmd=FLY,status=busy", "command 'FLY'", "MAP_FA" },
		{ "event=rain", "event 'rain'", "qp_fatal" },
		{ "op=send", "no effect", "status=, delay=, drop, event=" },
		{ "drop,delay=1s", "'delay' and 'drop'", "one rule" },
		{ "nth=1,every=2,drop", "'nth' and 'every'", "one rule" },
		{ "cmd=NOP,drop", "'cmd' and 'drop'", "one rule" },
		{ "nth=1,nth=2,drop", "'nth'", "twice" },
		{ "nth,drop", "'nth'", "needs a value" },
		{ "drop=1", "'drop'", "no value" },
		{ "seed=1,drop", "'seed'", "'prob'" },
		{ "every=0,drop", "'0'", "from 1 to" },
		{ "nth=-1,drop", "'-1'", "from 1 to" },
		{ "qp=0x1000000,drop", "'0x1000000'", "to 16777215" },
		{ "prob=nan,drop", "'nan'", "from 0 to 1" },
		{ "delay=5", "'5'", "us, ms or s" },
		{ "delay=1e9s", "'1e9s'", "3600s" },
		{ "op=\033[2J,drop", "'?[2J'", "send" },
	};
	struct card_rule rule;

	for (size_t i = 0; i < ARRAY_SIZE(rules); i++) {
		assert_false(card_rule_parse(&rule, rules[i][0], text));
		if (!strstr(text, rules[i][1]) || !strstr(text, rules[i][2]))
			fail_msg("'%s' gave: %s", rules[i][0], text);
	}
}

static void any_rule_that_is_taken_survives_its_text(void **state)
{
	static const char *const words[] = {
		"op=read|write",
		"qp=9",
		"cmd=nop",
		"nth=4294967295",
		"every=3",
		"prob=1e-7",
		"prob=0",
		"seed=0x10",
		"status=busy",
		"drop",
		"status=loc_prot_err",
		"delay=3600s",
		"delay=1us",
		"event=qp_fatal",
		"=",
		"",
		"op=|",
		"nth=4294967296",
	};
	unsigned int seed = 1, taken = 0;

	for (unsigned int round = 0; round < 20000; round++) {
		struct card_rule rule, again;
		char given[CARD_LINE_SIZE], *end = given;

		for (int left = rand_r(&seed) % 4; left >= 0; left--)
			end = stpcpy(stpcpy(end, words[rand_r(&seed) %
						       ARRAY_SIZE(words)]),
				     left ? "," : "");
		if (!card_rule_parse(&rule, given, text))
			continue;
		taken++;
		card_rule_format(&rule, given);
		assert_true(card_rule_parse(&again, given, text));
		assert_int_equal(again.count, rule.count);
		assert_int_equal(again.value, rule.value);
		assert_true(card_rule_is_valid(&rule));
	}
	assert_true(taken > 1000);
}

static void a_rule_with_no_text_is_not_valid(void **state)
{
	const struct card_rule rules[] = {
		{},
		{ .effect = CARD_DROP, .timing = CARD_EVERY },
		{ .effect = CARD_DROP, .timing = 9 },
		{ .effect = CARD_GIVE_STATUS, .value = 0x77 },
		{ .effect = CARD_RAISE_EVENT, .value = 40 },
		/* These would all be listed as a plain "drop". */
		{ .effect = CARD_DROP, .operations = CARD_OP_ATOMIC << 1 },
		{ .effect = CARD_DROP, .count = 3 },
		{ .effect = CARD_DROP, .seed = 3 },
		{ .effect = CARD_DROP, .value = 3 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		assert_false(card_rule_is_valid(&rules[i]));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_rule_has_one_spelling_in_the_end),
		cmocka_unit_test(a_refusal_names_the_word_and_the_choices),
		cmocka_unit_test(any_rule_that_is_taken_survives_its_text),
		cmocka_unit_test(a_rule_with_no_text_is_not_valid),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
