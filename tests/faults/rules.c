// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The text of fault rules. */
#include <ctype.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <cmocka.h>
#include <infiniband/verbs.h>

#include "card/control.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))

static char text[CARD_LINE_SIZE];

static void assert_means(const char *given, const char *meant)
{
	struct card_rule rule;

	if (!card_rule_parse(&rule, given, text))
		fail_msg("'%s' gave: %s", given, text);
	card_rule_format(&rule, text);
	assert_string_equal(text, meant);
}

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
		{ " op = write, nth=3 ,drop,\r\n", "op=write,nth=3,drop" },
		{ "op=write nth = 3\tdrop", "op=write,nth=3,drop" },
		{ "op: read; qpn: 72;; drop: true", "op=read,qp=0x48,drop" },
		{ "op=send, write,drop", "op=send|write,drop" },
		{ "opcode=rdma_write | IBV_WR_RDMA_READ,drop",
		  "op=write|read,drop" },
		{ "op=RDMA write+send,drop", "op=send|write,drop" },
		{ "status=rem-access", "status=rem_access_err" },
		{ "status=rem_access_error", "status=rem_access_err" },
		{ "status=REMOTE_ACCESS_ERR", "status=rem_access_err" },
		{ "status=0xc", "status=retry_exc_err" },
		{ "prob=1%,drop", "prob=0.01,seed=0,drop" },
		{ "probability=0.5 %,drop", "prob=0.005,seed=0,drop" },
		{ "chance=1/8,drop", "prob=0.125,seed=0,drop" },
		{ "delay=5 ms", "delay=5ms" },
		{ "delay=5 msec nth=2", "nth=2,delay=5ms" },
		{ "delay=7\xc2\xb5s", "delay=7us" },
		{ "delay=3000ns", "delay=3us" },
		{ "delay=2 Seconds", "delay=2s" },
		{ "delay=1min", "delay=60s" },
		{ "command=MLX4_CMD_INIT_PORT,status=bad param",
		  "cmd=INIT_IB,status=bad_param" },
		{ "cmd=0x16,status=6", "cmd=SW2HW_CQ,status=busy" },
		{ "cmd=2err_qp,status=memory_error",
		  "cmd=2ERR_QP,status=memory_error" },
		{ "op=packets,prob=1%,drop",
		  "op=packet,prob=0.01,seed=0,drop" },
		{ "op=packet,qp=9,delay=2ms", "op=packet,qp=0x9,delay=2ms" },
		{ "every=7 reorder", "op=packet,every=7,reorder" },
		{ "duplicate", "op=packet,repeat" },
		{ "verb=ibv_reg_mr,nth=2,errno=ENOMEM",
		  "verb=ibv_reg_mr,nth=2,errno=ENOMEM" },
		{ "call: Reg-MR() error: 12", "verb=ibv_reg_mr,errno=ENOMEM" },
		{ "verb=ib_create_qp,errno=-einval",
		  "verb=ibv_create_qp,errno=EINVAL" },
		{ "op=ibv_create_cq_ex,errno=-95",
		  "verb=ibv_create_cq,errno=EOPNOTSUPP" },
		{ "verb=rdma_create_qp,errno=ENOTSUP",
		  "verb=ibv_create_qp,errno=EOPNOTSUPP" },
		{ "verb=connect errno=Connection timed out",
		  "verb=rdma_connect,errno=ETIMEDOUT" },
		{ "verb=disconnect,errno=nomem",
		  "verb=rdma_disconnect,errno=ENOMEM" },
		{ "verb=post send,qp=72,delay=1ms",
		  "verb=ibv_post_send,qp=0x48,delay=1ms" },
		{ "reject", "op=connect|accept,reject" },
		{ "cm=Time-out port=7471",
		  "op=connect|accept,port=7471,timeout" },
		{ "op=accept,event=RDMA_CM_EVENT_DISCONNECTED",
		  "op=accept,disconnect" },
		{ "verb=rdma_connect,nth=2,reject", "op=connect,nth=2,reject" },
		{ "op=rdma_accept,timeout=5 s", "op=accept,timeout,after=5s" },
		{ "disconnect,delay=2s",
		  "op=connect|accept,disconnect,after=2s" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		assert_means(rules[i][0], rules[i][1]);
}

static void assert_all_mean_the_same(const char *key, const char *constant,
				     int number, const char *description)
{
	char given[CARD_LINE_SIZE], meant[CARD_LINE_SIZE];

	/* The rule's own word is the constant, less IBV_WC_ or IBV_EVENT_. */
	snprintf(meant, sizeof(meant), "%s=%s", key,
		 strchr(constant + strlen("IBV_"), '_') + 1);
	for (char *c = meant; *c; c++)
		*c = tolower(*c);
	snprintf(given, sizeof(given), "%s=%s", key, constant);
	assert_means(given, meant);
	snprintf(given, sizeof(given), "%s=%d", key, number);
	assert_means(given, meant);
	snprintf(given, sizeof(given), "%s=%s", key, description);
	assert_means(given, meant);
}

#define STATUS(name) \
	assert_all_mean_the_same("status", #name, name, ibv_wc_status_str(name))
#define EVENT(name) \
	assert_all_mean_the_same("event", #name, name, ibv_event_type_str(name))

static void what_libibverbs_calls_an_error_is_understood(void **state)
{
	STATUS(IBV_WC_LOC_LEN_ERR);
	STATUS(IBV_WC_LOC_QP_OP_ERR);
	STATUS(IBV_WC_LOC_PROT_ERR);
	STATUS(IBV_WC_MW_BIND_ERR);
	STATUS(IBV_WC_BAD_RESP_ERR);
	STATUS(IBV_WC_REM_INV_REQ_ERR);
	STATUS(IBV_WC_REM_ACCESS_ERR);
	STATUS(IBV_WC_REM_OP_ERR);
	STATUS(IBV_WC_RETRY_EXC_ERR);
	STATUS(IBV_WC_RNR_RETRY_EXC_ERR);
	EVENT(IBV_EVENT_CQ_ERR);
	EVENT(IBV_EVENT_QP_FATAL);
	EVENT(IBV_EVENT_QP_REQ_ERR);
	EVENT(IBV_EVENT_QP_ACCESS_ERR);
}

static void a_refusal_names_the_word_and_the_choices(void **state)
{
	static const char *const rules[][3] = {
		{ " ,", "no effect", "status=" },
		{ "=1,drop", "key ''", "op, qp, cmd, nth" },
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
		{ "prob=5,drop", "'5'", "such as 5%" },
		{ "prob=101%,drop", "'101%'", "from 0 to 1" },
		{ "prob=1/0,drop", "'1/0'", "from 0 to 1" },
		{ "prob=0,5,drop", "'5' has no key", "0.5" },
		{ "nth=1,000,drop", "'000' has no key", "1000" },
		{ "nth=1 2,drop", "'1 2'", "from 1 to" },
		{ "status=5", "no rule can give", "loc_len_err" },
		{ "status=19", "unknown status '19'", "loc_len_err" },
		{ "op=1,drop", "unknown op '1'", "send" },
		{ "op=IBV_WR_SEND_WITH_IMM,drop", "cannot tell", "op=send" },
		{ "delay=5", "'5' has no unit", "us, ms or s" },
		{ "delay=5m", "'5m'", "us, ms or s" },
		{ "delay=ms", "'ms'", "us, ms or s" },
		{ "delay=1e9s", "'1e9s'", "3600s" },
		{ "verb=ibv_fly,errno=EIO", "verb 'ibv_fly'", "mfhca(1)" },
		{ "verb=get_device_list,errno=EIO", "no rule can", "library" },
		{ "verb=ibv_reg_mr,nth=2", "a verb", "errno=ENOMEM" },
		{ "verb=ibv_reg_mr,status=ENOMEM", "a verb", "errno=ENOMEM" },
		{ "verb=ibv_reg_mr,errno=EWHAT", "errno 'EWHAT'", "ENOMEM" },
		{ "verb=ibv_reg_mr,errno=0", "errno '0'", "ENOMEM" },
		{ "verb=ibv_reg_mr,qp=9,errno=EIO", "'qp'",
		  "ibv_reg_mr is not" },
		{ "verb=ibv_post_send,op=send,errno=EIO", "'op' and 'verb'",
		  "one rule" },
		{ "errno=EIO", "'errno'", "needs a verb" },
		{ "op=connect,drop", "op=connect",
		  "reject, timeout, disconnect" },
		{ "op=send,reject", "for connections", "op=accept" },
		{ "verb=ibv_reg_mr,reject", "for connections", "op=accept" },
		{ "verb=ibv_post_send,timeout", "for connections",
		  "op=accept" },
		{ "reject,timeout", "'reject' and 'timeout'", "one rule" },
		{ "port=1,drop", "'port'", "needs reject" },
		{ "port=65536,reject", "'65536'", "to 65535" },
		{ "cm=melt", "'melt'", "reject, timeout, disconnect" },
		{ "timeout=5", "'5' has no unit", "us, ms or s" },
		{ "op=send,repeat", "'repeat'", "op=packet alone" },
		{ "op=packet|send,drop", "op=packet", "a rule of its own" },
		{ "op=packet,event=qp_fatal", "op=packet", "repeat, reorder" },
		{ "repeat,reorder", "'repeat' and 'reorder'", "one rule" },
		{ "cmd=NOP,reorder", "'cmd' and 'reorder'", "one rule" },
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
		"op=packet",
		"repeat",
		"reorder",
		"verb=reg_mr",
		"errno=EIO",
		"disconnect",
		"after=1s",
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
		{ .effect = CARD_REPEAT },
		{ .effect = CARD_REORDER, .operations = CARD_OP_SEND },
		/* These would all be listed as a plain "drop". */
		{ .effect = CARD_DROP, .operations = 1 << 7 },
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
		cmocka_unit_test(what_libibverbs_calls_an_error_is_understood),
		cmocka_unit_test(a_refusal_names_the_word_and_the_choices),
		cmocka_unit_test(any_rule_that_is_taken_survives_its_text),
		cmocka_unit_test(a_rule_with_no_text_is_not_valid),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
