// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The text of a fault rule. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <mfhca/hw/cmd.h>
#include <mfhca/hw/regs.h>
#include <mfhca/hw/wqe.h>

#include "control.h"
#include "names.h"

#define LONGEST_RULE  200
#define LONGEST_WORD  40 /* of those that a complaint repeats */
#define LONGEST_DELAY 3600000000U

enum key {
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
	KEYS
};

static const struct card_name key_names[] = {
	{ "op", OP },	  { "qp", QP },		{ "cmd", CMD },
	{ "nth", NTH },	  { "every", EVERY },	{ "prob", PROB },
	{ "seed", SEED }, { "status", STATUS }, { "delay", DELAY },
	{ "drop", DROP }, { "event", EVENT },	{},
};

static const struct card_name operation_names[] = {
	{ "send", CARD_OP_SEND },
	{ "write", CARD_OP_WRITE },
	{ "read", CARD_OP_READ },
	{ "atomic", CARD_OP_ATOMIC },
	{},
};

/* The largest first. */
static const struct card_name units[] = {
	{ "s", 1000000 },
	{ "ms", 1000 },
	{ "us", 1 },
	{},
};

struct parser {
	struct card_rule *rule;
	char *values[KEYS]; /* NULL for a key that is not given */
	char *complaint;
};

static __attribute__((format(printf, 2, 3))) void append(char *text,
							 const char *format,
							 ...)
{
	size_t used = strlen(text);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text + used, CARD_LINE_SIZE - used, format, arguments);
	va_end(arguments);
}

#define REFUSE(parser, ...) (append((parser)->complaint, __VA_ARGS__), false)

/* No rule can ask for success, a flush, or an error that only receives have. */
static bool is_on_offer(const struct card_name *table, __u32 value)
{
	if (table == syndrome_names)
		return value && value != MFHCA_SYN_FLUSHED &&
		       value != MFHCA_SYN_LOCAL_ACCESS;
	return table != command_status_names || value != MFHCA_STATUS_OK;
}

static bool choose(struct parser *parser, const char *what,
		   const struct card_name *table, const char *word,
		   __u32 *value)
{
	const char *separator = "";

	for (const struct card_name *entry = table; entry->name; entry++) {
		*value = entry->value;
		if (is_on_offer(table, *value) &&
		    !strcasecmp(entry->name, word))
			return true;
	}
	append(parser->complaint, "unknown %s '%.*s': the choices are", what,
	       LONGEST_WORD, word);
	for (const struct card_name *entry = table; entry->name; entry++) {
		if (!is_on_offer(table, entry->value))
			continue;
		append(parser->complaint, "%s %s", separator, entry->name);
		separator = ",";
	}
	return false;
}

static bool split(struct parser *parser, char *text)
{
	while (text) {
		char *value = strsep(&text, ",");
		const char *word = strsep(&value, "=");
		__u32 key;

		if (!choose(parser, "key", key_names, word, &key))
			return false;
		if (parser->values[key])
			return REFUSE(parser, "'%s' is given twice", word);
		if (key == DROP && value)
			return REFUSE(parser, "'%s' takes no value", word);
		if (key != DROP && (!value || !*value))
			return REFUSE(parser, "'%s' needs a value", word);
		parser->values[key] = value ?: "";
	}
	return true;
}

/* Refuses two of the keys in @keys, which has a bit for each. */
static bool at_most_one(struct parser *parser, unsigned int keys)
{
	const char *first = NULL;

	for (enum key key = 0; key < KEYS; key++) {
		if (!(keys >> key & 1) || !parser->values[key])
			continue;
		if (first)
			return REFUSE(parser,
				      "'%s' and '%s' cannot be in one rule",
				      first, name_of(key_names, key));
		first = name_of(key_names, key);
	}
	return true;
}

static bool keys_agree(struct parser *parser)
{
	static const enum key only_for_requests[] = { OP, QP, DROP, EVENT };

	for (size_t i = 0; i < sizeof(only_for_requests) / sizeof(enum key);
	     i++)
		if (!at_most_one(parser, 1 << CMD | 1 << only_for_requests[i]))
			return false;
	if (parser->values[SEED] && !parser->values[PROB])
		return REFUSE(parser, "'seed' needs 'prob'");
	return at_most_one(parser, 1 << NTH | 1 << EVERY | 1 << PROB) &&
	       at_most_one(parser,
			   1 << STATUS | 1 << DELAY | 1 << DROP | 1 << EVENT);
}

/* A key that is not given leaves *@value alone. */
static bool read_number(struct parser *parser, enum key key, __u32 least,
			__u32 most, __u32 *value)
{
	const char *text = parser->values[key];
	unsigned long long number;
	char *end;

	if (!text)
		return true;
	number = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	if (!isdigit((unsigned char)*text) || *end || number < least ||
	    number > most)
		return REFUSE(parser,
			      "'%s' takes a number from %u to %u, not '%.*s'",
			      name_of(key_names, key), least, most,
			      LONGEST_WORD, text);
	*value = number;
	return true;
}

/* As lround(), for which a program would have to load another library. */
static __u32 nearest(double positive)
{
	return ((__u64)(2 * positive) + 1) / 2;
}

static bool read_target(struct parser *parser)
{
	struct card_rule *rule = parser->rule;
	__u32 value;

	for (char *list = parser->values[OP]; list; rule->operations |= value)
		if (!choose(parser, "op", operation_names, strsep(&list, "|"),
			    &value))
			return false;
	if (parser->values[CMD]) {
		if (!choose(parser, "command", command_names,
			    parser->values[CMD], &value))
			return false;
		rule->command = value;
	}
	return read_number(parser, QP, 2, MFHCA_NUMBER_MASK, &rule->qpn);
}

static bool read_timing(struct parser *parser)
{
	struct card_rule *rule = parser->rule;
	const char *text = parser->values[PROB];
	double chance;
	char *end;

	if (parser->values[NTH])
		rule->timing = CARD_NTH;
	if (parser->values[EVERY])
		rule->timing = CARD_EVERY;
	if (!text)
		return read_number(parser, NTH, 1, ~0U, &rule->count) &&
		       read_number(parser, EVERY, 1, ~0U, &rule->count);

	chance = strtod(text, &end);
	if (*end || !(chance >= 0 && chance <= 1))
		return REFUSE(parser,
			      "'prob' takes a number from 0 to 1, not '%.*s'",
			      LONGEST_WORD, text);
	rule->timing = CARD_BY_CHANCE;
	rule->count = nearest(chance * CARD_CERTAIN);
	return read_number(parser, SEED, 0, ~0U, &rule->seed);
}

static bool read_delay(struct parser *parser)
{
	const char *text = parser->values[DELAY];
	char *end;
	double time = strtod(text, &end);

	for (const struct card_name *unit = units; unit->name; unit++) {
		if (strcasecmp(unit->name, end) ||
		    !(time * unit->value >= 1 &&
		      time * unit->value <= LONGEST_DELAY))
			continue;
		parser->rule->value = nearest(time * unit->value);
		return true;
	}
	return REFUSE(
		parser,
		"'delay' takes a time from 1us to 3600s, in us, ms or s, not '%.*s'",
		LONGEST_WORD, text);
}

static const struct card_name *statuses(const struct card_rule *rule)
{
	return rule->command ? command_status_names : syndrome_names;
}

static bool read_effect(struct parser *parser)
{
	struct card_rule *rule = parser->rule;
	char *const *values = parser->values;

	if (values[STATUS]) {
		rule->effect = CARD_GIVE_STATUS;
		return choose(parser, "status", statuses(rule), values[STATUS],
			      &rule->value);
	}
	if (values[EVENT]) {
		rule->effect = CARD_RAISE_EVENT;
		return choose(parser, "event", event_names, values[EVENT],
			      &rule->value);
	}
	if (values[DELAY]) {
		rule->effect = CARD_DELAY;
		return read_delay(parser);
	}
	rule->effect = CARD_DROP;
	return values[DROP] ||
	       REFUSE(parser,
		      "it has no effect: the choices are status=, delay=, drop, event=");
}

bool card_rule_parse(struct card_rule *rule, const char *text,
		     char complaint[CARD_LINE_SIZE])
{
	struct parser parser = { .rule = rule, .complaint = complaint };
	char copy[LONGEST_RULE + 1];

	*rule = (struct card_rule){};
	*complaint = '\0';
	if (strlen(text) > LONGEST_RULE)
		return REFUSE(&parser, "it has more than %d characters",
			      LONGEST_RULE);
	snprintf(copy, sizeof(copy), "%s", text);
	/* A complaint repeats a word, which must stay plain text. */
	for (char *c = copy; *c; c++)
		if (!isprint((unsigned char)*c))
			*c = '?';
	return split(&parser, copy) && keys_agree(&parser) &&
	       read_target(&parser) && read_timing(&parser) &&
	       read_effect(&parser);
}

static void format_target(const struct card_rule *rule, char *text)
{
	const char *separator = "op=";

	for (const struct card_name *op = operation_names; op->name; op++) {
		if (!(rule->operations & op->value))
			continue;
		append(text, "%s%s", separator, op->name);
		separator = "|";
	}
	if (*text)
		append(text, ",");
	if (rule->qpn)
		append(text, "qp=%#x,", rule->qpn);
	if (rule->command)
		append(text, "cmd=%s,", name_of(command_names, rule->command));
}

void card_rule_format(const struct card_rule *rule, char text[CARD_LINE_SIZE])
{
	const struct card_name *unit = units;

	*text = '\0';
	format_target(rule, text);
	if (rule->timing == CARD_NTH)
		append(text, "nth=%u,", rule->count);
	else if (rule->timing == CARD_EVERY)
		append(text, "every=%u,", rule->count);
	else if (rule->timing == CARD_BY_CHANCE)
		append(text, "prob=%.9g,seed=%u,",
		       (double)rule->count / CARD_CERTAIN, rule->seed);

	while (rule->value % unit->value)
		unit++;
	if (rule->effect == CARD_GIVE_STATUS)
		append(text, "status=%s", name_of(statuses(rule), rule->value));
	else if (rule->effect == CARD_DELAY)
		append(text, "delay=%u%s", rule->value / unit->value,
		       unit->name);
	else if (rule->effect == CARD_RAISE_EVENT)
		append(text, "event=%s", name_of(event_names, rule->value));
	else if (rule->effect == CARD_DROP)
		append(text, "drop");
}

/* Those are valid that have a text, which says all that they do. */
bool card_rule_is_valid(const struct card_rule *rule)
{
	char text[CARD_LINE_SIZE], complaint[CARD_LINE_SIZE];
	struct card_rule again;

	card_rule_format(rule, text);
	return card_rule_parse(&again, text, complaint) &&
	       again.qpn == rule->qpn && again.command == rule->command &&
	       again.operations == rule->operations &&
	       again.timing == rule->timing && again.count == rule->count &&
	       again.seed == rule->seed && again.effect == rule->effect &&
	       again.value == rule->value;
}
