// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The vocabularies of fault rules, and the search for a word in one. */
#include <stdlib.h>
#include <string.h>

#include <mfhca/hw/cmd.h>
#include <mfhca/hw/eqe.h>
#include <mfhca/hw/wqe.h>

#include "card/control.h"
#include "rule_words.h"

#define NAMES(...) ((const struct card_name[]){ __VA_ARGS__, {} })

const struct vocabulary rule_keys = {
	.kind = "key",
	.names = NAMES({ "op", OP }, { "qp", QP }, { "cmd", CMD },
		       { "nth", NTH }, { "every", EVERY }, { "prob", PROB },
		       { "seed", SEED }, { "status", STATUS },
		       { "delay", DELAY }, { "drop", DROP }, { "event", EVENT },
		       { "repeat", REPEAT }, { "reorder", REORDER },
		       { "verb", VERB }, { "errno", ERRNO }, { "port", PORT },
		       { "reject", REJECT }, { "timeout", TIMEOUT },
		       { "disconnect", DISCONNECT }, { "after", AFTER }),
	.aliases = NAMES(
		{ "opcode", OP }, { "operation", OP }, { "qpn", QP },
		{ "qp_num", QP }, { "command", CMD }, { "probability", PROB },
		{ "chance", PROB }, { "duplicate", REPEAT }, { "dup", REPEAT },
		{ "call", VERB }, { "function", VERB }, { "func", VERB },
		{ "error", ERRNO }, { "err", ERRNO }, { "refuse", REJECT },
		{ "unreachable", TIMEOUT }, { "cm", CM }, { "rdma_cm", CM },
		{ "conn", CM }, { "connect", CM }, { "connection", CM }),
};

const struct vocabulary rule_fates = {
	.kind = "fault on a connection",
	.names = NAMES({ "reject", REJECT }, { "timeout", TIMEOUT },
		       { "disconnect", DISCONNECT }),
	.aliases = NAMES({ "rejected", REJECT }, { "refuse", REJECT },
			 { "refused", REJECT }, { "unreachable", TIMEOUT },
			 { "timed out", TIMEOUT },
			 { "disconnected", DISCONNECT }),
	.prefixes = { "RDMA_CM_EVENT" },
};

const struct vocabulary rule_operations = {
	.kind = "op",
	.names = NAMES({ "send", CARD_OP_SEND }, { "write", CARD_OP_WRITE },
		       { "read", CARD_OP_READ }, { "atomic", CARD_OP_ATOMIC },
		       { "atomic_write", CARD_OP_ATOMIC_WRITE },
		       { "flush", CARD_OP_FLUSH }, { "packet", CARD_OP_PACKET },
		       { "connect", CARD_OP_CONNECT },
		       { "accept", CARD_OP_ACCEPT }),
	.aliases = NAMES(
		{ "rdma_write", CARD_OP_WRITE }, { "rdma_read", CARD_OP_READ },
		{ "atomics", CARD_OP_ATOMIC }, { "packets", CARD_OP_PACKET },
		{ "connection", CARD_OP_CONNECTIONS }),
	.prefixes = { "IBV_WR", "IBV_WC", "IB_WR", "IB_WC" },
};

const struct vocabulary rule_opcodes = {
	.names = NAMES({ "send_with_imm", CARD_OP_SEND },
		       { "send_with_inv", CARD_OP_SEND },
		       { "rdma_write_with_imm", CARD_OP_WRITE },
		       { "atomic_cmp_and_swp", CARD_OP_ATOMIC },
		       { "atomic_fetch_and_add", CARD_OP_ATOMIC }),
	.aliases = NAMES({ "send_imm", CARD_OP_SEND },
			 { "write_with_imm", CARD_OP_WRITE },
			 { "write_imm", CARD_OP_WRITE },
			 { "cmp_and_swp", CARD_OP_ATOMIC },
			 { "comp_swap", CARD_OP_ATOMIC },
			 { "fetch_and_add", CARD_OP_ATOMIC },
			 { "fetch_add", CARD_OP_ATOMIC }),
	.prefixes = { "IBV_WR", "IBV_WC", "IB_WR", "IB_WC" },
};

const struct vocabulary rule_commands = {
	.kind = "command",
	.names = command_names,
	/* Linux's driver for ConnectX has renamed these. */
	.aliases = NAMES({ "QUERY_DEV_CAP", MFHCA_CMD_QUERY_DEV_LIM },
			 { "INIT_PORT", MFHCA_CMD_INIT_IB },
			 { "CLOSE_PORT", MFHCA_CMD_CLOSE_IB },
			 { "SET_PORT", MFHCA_CMD_SET_IB },
			 { "READ_MCG", MFHCA_CMD_READ_MGM },
			 { "WRITE_MCG", MFHCA_CMD_WRITE_MGM }),
	.values_are_known = true,
	.prefixes = { "MFHCA_CMD", "MLX4_CMD", "CMD" },
};

const struct vocabulary rule_command_statuses = {
	.kind = "status",
	.names = command_status_names,
	.values_are_known = true,
	.prefixes = { "MFHCA_STATUS" },
};

const struct vocabulary rule_statuses = {
	.kind = "status",
	.names = syndrome_names,
	/* What ibv_wc_status_str() prints. */
	.aliases = NAMES(
		{ "local length", MFHCA_SYN_LOCAL_LENGTH },
		{ "local QP operation", MFHCA_SYN_LOCAL_QP_OP },
		{ "local protection", MFHCA_SYN_LOCAL_PROTECTION },
		{ "memory management operation", MFHCA_SYN_WINDOW_BIND },
		{ "bad response", MFHCA_SYN_BAD_RESPONSE },
		{ "remote invalid request", MFHCA_SYN_REMOTE_INVALID },
		{ "remote access", MFHCA_SYN_REMOTE_ACCESS },
		{ "remote operation", MFHCA_SYN_REMOTE_OP },
		{ "transport retry counter exceeded",
		  MFHCA_SYN_RETRY_EXCEEDED },
		{ "RNR retry counter exceeded", MFHCA_SYN_RNR_RETRY_EXCEEDED }),
	.numbers = NAMES(
		{ "0", MFHCA_SYN_NONE }, { "1", MFHCA_SYN_LOCAL_LENGTH },
		{ "2", MFHCA_SYN_LOCAL_QP_OP },
		{ "4", MFHCA_SYN_LOCAL_PROTECTION }, { "5", MFHCA_SYN_FLUSHED },
		{ "6", MFHCA_SYN_WINDOW_BIND }, { "7", MFHCA_SYN_BAD_RESPONSE },
		{ "8", MFHCA_SYN_LOCAL_ACCESS },
		{ "9", MFHCA_SYN_REMOTE_INVALID },
		{ "10", MFHCA_SYN_REMOTE_ACCESS },
		{ "11", MFHCA_SYN_REMOTE_OP },
		{ "12", MFHCA_SYN_RETRY_EXCEEDED },
		{ "13", MFHCA_SYN_RNR_RETRY_EXCEEDED }),
	.prefixes = { "IBV_WC", "IB_WC" },
};

const struct vocabulary rule_events = {
	.kind = "event",
	.names = event_names,
	/* What ibv_event_type_str() prints. */
	.aliases =
		NAMES({ "local work queue catastrophic", MFHCA_EVENT_QP_FATAL },
		      { "invalid request local work queue",
			MFHCA_EVENT_QP_INVALID_REQUEST },
		      { "local access violation work queue",
			MFHCA_EVENT_QP_ACCESS_ERROR }),
	.numbers = NAMES({ "0", MFHCA_EVENT_CQ_ERROR },
			 { "1", MFHCA_EVENT_QP_FATAL },
			 { "2", MFHCA_EVENT_QP_INVALID_REQUEST },
			 { "3", MFHCA_EVENT_QP_ACCESS_ERROR }),
	.prefixes = { "IBV_EVENT", "IB_EVENT" },
};

static bool is_error(const char *text)
{
	return is_word(text, "err") || is_word(text, "error");
}

/* People type a final "err" or "error", or leave it out. */
static bool is_name(const char *text, const char *name)
{
	const char *missing = after_word(name, text);
	const char *extra = after_word(text, name);

	return (missing && missing != name && is_error(missing)) ||
	       (extra && (!*extra || is_error(extra) ||
			  (strstr(name, "_err") && is_word(extra, "or"))));
}

static const struct card_name *find_word(const struct card_name *table,
					 const char *text)
{
	for (; table && table->name; table++)
		if (is_name(text, table->name))
			return table;
	return NULL;
}

static const struct card_name *find_number(const struct vocabulary *words,
					   __u32 number)
{
	const struct card_name *entry;

	for (entry = words->numbers; entry && entry->name; entry++)
		if (strtoul(entry->name, NULL, 10) == number)
			return entry;
	for (entry = words->names; words->values_are_known && entry->name;
	     entry++)
		if (entry->value == number)
			return entry;
	return NULL;
}

bool vocabulary_find(const struct vocabulary *words, const char *text,
		     __u32 *value)
{
	const struct card_name *found;

	for (size_t i = 0; i < RULE_PREFIXES && words->prefixes[i]; i++)
		text = after_word(text, words->prefixes[i]) ?: text;
	if (read_integer(text, value))
		found = find_number(words, *value);
	else
		found = find_word(words->names, text) ?:
				find_word(words->aliases, text);
	if (found)
		*value = found->value;
	return found;
}
