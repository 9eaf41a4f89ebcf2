// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Parses and prints fault rules. */
#include <ctype.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <mfhca/hw/cmd.h>
#include <mfhca/hw/regs.h>
#include <mfhca/hw/wqe.h>

#include "card/control.h"
#include "rule_verbs.h"
#include "rule_words.h"

#define LONGEST_RULE  200
#define LONGEST_WORD  40 /* of those that a complaint repeats */
#define LONGEST_DELAY 3600000000U
#define ITEM_ENDS     ",;"
#define KEY_ENDS      "=:"

#define TIMING_KEYS (1 << NTH | 1 << EVERY | 1 << PROB | 1 << SEED)
#define FATE_KEYS   (1 << REJECT | 1 << TIMEOUT | 1 << DISCONNECT)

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

static bool choose(struct parser *parser, const struct vocabulary *words,
		   const char *word, __u32 *value)
{
	const struct card_name *table = words->names;
	const char *separator = "";
	const bool known = vocabulary_find(words, word, value);

	if (known && is_on_offer(table, *value))
		return true;
	append(parser->complaint, "%s %s '%.*s': the choices are",
	       known ? "no rule can give the" : "unknown", words->kind,
	       LONGEST_WORD, word);
	for (const struct card_name *entry = table; entry->name; entry++) {
		if (!is_on_offer(table, entry->value))
			continue;
		append(parser->complaint, "%s %s", separator, entry->name);
		separator = ",";
	}
	return false;
}

/* Returns the rest of @text, or NULL if its first word is not a key. */
static const char *after_key(const char *text, __u32 *key)
{
	const int length = strcspn(text, SPACES ITEM_ENDS KEY_ENDS);
	char word[LONGEST_WORD];

	snprintf(word, sizeof(word), "%.*s", length, text);
	if (!vocabulary_find(&rule_keys, word, key))
		return NULL;
	return text + length + strspn(text + length, SPACES);
}

static bool is_fate(enum rule_key key)
{
	return key == REJECT || key == TIMEOUT || key == DISCONNECT;
}

static bool stands_alone(enum rule_key key)
{
	return key == DROP || key == REPEAT || key == REORDER || is_fate(key);
}

bool card_rule_starts_item(const char *text)
{
	__u32 key;
	const char *rest = after_key(text, &key);

	return rest && (stands_alone(key) || strspn(rest, KEY_ENDS));
}

/* Values may have spaces in them, so a space ends an item only before a key. */
static void mark_item_ends(char *text)
{
	char last = ',';

	for (char *c = text; *c; c++) {
		if (*c != ' ')
			last = *c;
		else if (!strchr(KEY_ENDS, last) &&
			 card_rule_starts_item(c + 1))
			*c = ',';
	}
}

static bool add_operations(struct parser *parser, char *list)
{
	while (list) {
		const char *word = trim(strsep(&list, "|+/"));
		__u32 kind;

		/* Taking the whole kind would change what "nth" counts. */
		if (vocabulary_find(&rule_opcodes, word, &kind))
			return REFUSE(
				parser,
				"a rule cannot tell '%.*s' from the rest of op=%s; use that",
				LONGEST_WORD, word,
				name_of(rule_operations.names, kind));
		if (!choose(parser, &rule_operations, word, &kind))
			return false;
		parser->rule->operations |= kind;
	}
	return true;
}

static bool is_yes(const char *value)
{
	return is_word(value, "true") || is_word(value, "yes");
}

/* Turns "cm=reject", "op=ibv_reg_mr" or "timeout=5s" into the usual form. */
static bool respell_item(struct parser *parser, __u32 *key, char **value)
{
	__u32 found;

	if (*key == CM) {
		if (!choose(parser, &rule_fates, *value, key))
			return false;
		*value = NULL;
	} else if (*key == EVENT &&
		   vocabulary_find(&rule_fates, *value, &found)) {
		*key = found;
		*value = NULL;
	} else if ((*key == OP || *key == CMD) &&
		   (after_word(*value, "ibv") || after_word(*value, "rdma")) &&
		   verb_find(*value)) {
		*key = VERB;
	} else if (is_fate(*key) && !is_yes(*value)) {
		if (parser->values[AFTER])
			return REFUSE(parser, "'after' is given twice");
		parser->values[AFTER] = *value;
		*value = NULL;
	}
	return true;
}

static bool take_item(struct parser *parser, char *item)
{
	const char *word = trim(strsep(&item, KEY_ENDS));
	char *value = item ? trim(item) : NULL;
	__u32 key;

	if (!choose(parser, &rule_keys, word, &key) ||
	    (value && *value && !respell_item(parser, &key, &value)))
		return false;
	if (parser->values[key])
		return REFUSE(parser, "'%s' is given twice", word);
	if (stands_alone(key) && value && !is_yes(value))
		return REFUSE(
			parser,
			"'%s' takes no value; nth=, every= or prob= says when",
			word);
	if (!stands_alone(key) && (!value || !*value))
		return REFUSE(parser, "'%s' needs a value", word);
	parser->values[key] = value ?: "";
	return key != OP || add_operations(parser, value);
}

static bool split(struct parser *parser, char *text)
{
	bool good = true;
	__u32 kind;

	mark_item_ends(text);
	while (good && text) {
		char *item = trim(strsep(&text, ITEM_ENDS));

		if (isdigit((unsigned char)*item))
			return REFUSE(
				parser,
				"'%.*s' has no key; a comma ends an item, so write numbers as 1000 or 0.5",
				LONGEST_WORD, item);
		/* As in "op=send,write". */
		if (parser->values[OP] &&
		    vocabulary_find(&rule_operations, item, &kind))
			parser->rule->operations |= kind;
		else if (*item)
			good = take_item(parser, item);
	}
	return good;
}

/* Refuses two of the keys in @keys, which has a bit for each. */
static bool at_most_one(struct parser *parser, unsigned int keys)
{
	const char *first = NULL;

	for (enum rule_key key = 0; key < KEYS; key++) {
		if (!(keys >> key & 1) || !parser->values[key])
			continue;
		if (first)
			return REFUSE(parser,
				      "'%s' and '%s' cannot be in one rule",
				      first, name_of(rule_keys.names, key));
		first = name_of(rule_keys.names, key);
	}
	return true;
}

/* Refuses @key together with any other of @keys. */
static bool excludes(struct parser *parser, enum rule_key key,
		     unsigned int keys)
{
	for (enum rule_key other = 0; other < KEYS; other++)
		if (keys >> other & 1 &&
		    !at_most_one(parser, 1 << key | 1 << other))
			return false;
	return true;
}

static bool keys_agree(struct parser *parser)
{
	if (!excludes(parser, CMD, ~(TIMING_KEYS | 1 << STATUS | 1 << DELAY)))
		return false;
	if (parser->values[SEED] && !parser->values[PROB])
		return REFUSE(parser, "'seed' needs 'prob'");
	return at_most_one(parser, 1 << NTH | 1 << EVERY | 1 << PROB) &&
	       at_most_one(parser, 1 << STATUS | 1 << DELAY | 1 << DROP |
					   1 << EVENT | 1 << REPEAT |
					   1 << REORDER | 1 << ERRNO |
					   FATE_KEYS);
}

static bool has_fate(const struct parser *parser)
{
	char *const *values = parser->values;

	return values[REJECT] || values[TIMEOUT] || values[DISCONNECT];
}

/* With an effect on connections, "verb=rdma_connect" and "delay" mean these. */
static void respell_for_connections(struct parser *parser)
{
	char **values = parser->values;
	__u32 kind;

	if (!has_fate(parser))
		return;
	if (values[VERB] &&
	    vocabulary_find(&rule_operations,
			    strchr(verb_name(verb_find(values[VERB])), '_') ?:
									      "",
			    &kind)) {
		parser->rule->operations |= kind;
		values[VERB] = NULL;
	}
	if (values[DELAY] && !values[AFTER]) {
		values[AFTER] = values[DELAY];
		values[DELAY] = NULL;
	}
}

static bool suits_connections(struct parser *parser)
{
	struct card_rule *rule = parser->rule;
	char *const *values = parser->values;

	if (!has_fate(parser)) {
		if (rule->operations & CARD_OP_CONNECTIONS)
			return REFUSE(
				parser,
				"for op=connect and op=accept the choices are reject, timeout, disconnect; to fail the call itself, use verb=");
		return (!values[PORT] && !values[AFTER]) ||
		       REFUSE(parser,
			      "'%s' needs reject, timeout or disconnect",
			      values[PORT] ? "port" : "after");
	}
	if (rule->operations & ~CARD_OP_CONNECTIONS || values[VERB] ||
	    values[QP])
		return REFUSE(
			parser,
			"reject, timeout and disconnect are for connections, which op=connect, op=accept and port= choose");
	rule->operations = rule->operations ?: CARD_OP_CONNECTIONS;
	return true;
}

static bool read_verb(struct parser *parser)
{
	char *const *values = parser->values;
	struct card_rule *rule = parser->rule;

	if (!values[VERB])
		return !values[ERRNO] ||
		       REFUSE(parser,
			      "'errno' needs a verb, as in verb=ibv_reg_mr");
	rule->verb = verb_find(values[VERB]);
	if (!rule->verb && verb_is_out_of_reach(values[VERB]))
		return REFUSE(
			parser,
			"no rule can fail '%.*s', as the library settles its result by itself",
			LONGEST_WORD, values[VERB]);
	if (!rule->verb)
		return REFUSE(
			parser,
			"unknown verb '%.*s': give one call such as ibv_reg_mr or rdma_connect; mfhca(1) lists them",
			LONGEST_WORD, values[VERB]);
	if (values[QP] && !verb_has(rule->verb, VERB_ON_QP))
		return REFUSE(
			parser,
			"'qp' is for a verb that is given a QP, and %s is not",
			verb_name(rule->verb));
	if (!values[ERRNO] && !values[DELAY])
		return REFUSE(
			parser,
			"for a verb the choices are errno=, as in errno=ENOMEM, and delay=");
	return at_most_one(parser, 1 << VERB | 1 << OP);
}

/* Only a packet can be repeated or reordered, so those need no op. */
static bool suits_packets(struct parser *parser)
{
	struct card_rule *rule = parser->rule;
	char *const *values = parser->values;

	if (values[REPEAT] || values[REORDER]) {
		if (rule->operations & ~CARD_OP_PACKET)
			return REFUSE(parser, "'%s' is for op=packet alone",
				      values[REPEAT] ? "repeat" : "reorder");
		rule->operations = CARD_OP_PACKET;
	}
	if (!(rule->operations & CARD_OP_PACKET))
		return true;
	if (rule->operations != CARD_OP_PACKET)
		return REFUSE(
			parser,
			"op=packet needs a rule of its own, as the other ops are requests");
	return (!values[STATUS] && !values[EVENT]) ||
	       REFUSE(parser,
		      "for op=packet the choices are delay=, drop, repeat, reorder");
}

/* A key that is not given leaves *@value alone. */
static bool read_number(struct parser *parser, enum rule_key key, __u32 least,
			__u32 most, __u32 *value)
{
	const char *text = parser->values[key];

	if (text &&
	    (!read_integer(text, value) || *value < least || *value > most))
		return REFUSE(parser,
			      "'%s' takes a number from %u to %u, not '%.*s'",
			      name_of(rule_keys.names, key), least, most,
			      LONGEST_WORD, text);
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
	__u32 value, port = 0;

	if (parser->values[CMD]) {
		if (!choose(parser, &rule_commands, parser->values[CMD],
			    &value))
			return false;
		rule->command = value;
	}
	if (!read_number(parser, PORT, 1, UINT16_MAX, &port))
		return false;
	rule->port = port;
	return read_number(parser, QP, 2, MFHCA_NUMBER_MASK, &rule->qpn);
}

/* Takes 0.01, 1% and 1/100. */
static bool read_chance(const char *text, double *chance)
{
	char *end;

	*chance = strtod(text, &end);
	if (end == text)
		return false;
	end += strspn(end, SPACES);
	if (*end == '%') {
		*chance /= 100;
		end++;
	} else if (*end == '/') {
		const double whole = strtod(end + 1, &end);

		*chance = whole > 0 ? *chance / whole : -1;
	}
	return !*end && *chance >= 0 && *chance <= 1;
}

static bool read_timing(struct parser *parser)
{
	struct card_rule *rule = parser->rule;
	const char *text = parser->values[PROB];
	double chance;

	if (parser->values[NTH])
		rule->timing = CARD_NTH;
	if (parser->values[EVERY])
		rule->timing = CARD_EVERY;
	if (!text)
		return read_number(parser, NTH, 1, ~0U, &rule->count) &&
		       read_number(parser, EVERY, 1, ~0U, &rule->count);

	if (!read_chance(text, &chance))
		return REFUSE(
			parser,
			"'prob' takes a number from 0 to 1, or a percentage such as 5%%, not '%.*s'",
			LONGEST_WORD, text);
	rule->timing = CARD_BY_CHANCE;
	rule->count = nearest(chance * CARD_CERTAIN);
	return read_number(parser, SEED, 0, ~0U, &rule->seed);
}

static bool read_delay(struct parser *parser, enum rule_key key)
{
	const char *text = parser->values[key];
	double time;

	if (read_microseconds(text, 0, &time) && time >= 1 &&
	    time <= LONGEST_DELAY) {
		parser->rule->value = nearest(time);
		return true;
	}
	if (read_microseconds(text, 1, &time) &&
	    !read_microseconds(text, 0, &time))
		return REFUSE(parser,
			      "the delay '%.*s' has no unit: add us, ms or s",
			      LONGEST_WORD, text);
	return REFUSE(
		parser,
		"'%s' takes a time from 1us to 3600s, in us, ms or s, not '%.*s'",
		name_of(rule_keys.names, key), LONGEST_WORD, text);
}

static const struct vocabulary *statuses(const struct card_rule *rule)
{
	return rule->command ? &rule_command_statuses : &rule_statuses;
}

static bool read_effect(struct parser *parser)
{
	struct card_rule *rule = parser->rule;
	char *const *values = parser->values;

	if (values[STATUS]) {
		rule->effect = CARD_GIVE_STATUS;
		return choose(parser, statuses(rule), values[STATUS],
			      &rule->value);
	}
	if (values[EVENT]) {
		rule->effect = CARD_RAISE_EVENT;
		return choose(parser, &rule_events, values[EVENT],
			      &rule->value);
	}
	if (values[DELAY]) {
		rule->effect = CARD_DELAY;
		return read_delay(parser, DELAY);
	}
	if (values[ERRNO]) {
		rule->effect = CARD_GIVE_ERRNO;
		rule->value = errno_find(values[ERRNO]);
		return rule->value ||
		       REFUSE(parser,
			      "unknown errno '%.*s': give a name such as ENOMEM, or its number",
			      LONGEST_WORD, values[ERRNO]);
	}
	if (has_fate(parser)) {
		rule->effect = values[REJECT]  ? CARD_REJECT :
			       values[TIMEOUT] ? CARD_TIME_OUT :
						 CARD_DISCONNECT;
		return !values[AFTER] || read_delay(parser, AFTER);
	}
	if (values[REPEAT] || values[REORDER]) {
		rule->effect = values[REPEAT] ? CARD_REPEAT : CARD_REORDER;
		return true;
	}
	rule->effect = CARD_DROP;
	return values[DROP] ||
	       REFUSE(parser,
		      "it has no effect: the choices are status=, delay=, drop, event=, repeat, reorder, reject, timeout, disconnect, and errno= with verb=");
}

static bool read_items(struct parser *parser)
{
	respell_for_connections(parser);
	return keys_agree(parser) && suits_connections(parser) &&
	       read_verb(parser) && suits_packets(parser) &&
	       read_target(parser) && read_timing(parser) &&
	       read_effect(parser);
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
	for (char *c = copy; *c; c++)
		if (isspace((unsigned char)*c))
			*c = ' ';
	if (split(&parser, copy) && read_items(&parser))
		return true;
	/* A complaint repeats a word, which must stay plain text. */
	for (char *c = complaint; *c; c++)
		if (!isprint((unsigned char)*c))
			*c = '?';
	return false;
}

static void format_target(const struct card_rule *rule, char *text)
{
	const char *separator = "op=";

	for (const struct card_name *op = rule_operations.names; op->name;
	     op++) {
		if (!(rule->operations & op->value))
			continue;
		append(text, "%s%s", separator, op->name);
		separator = "|";
	}
	if (*text)
		append(text, ",");
	if (rule->verb)
		append(text, "verb=%s,", verb_name(rule->verb));
	if (rule->port)
		append(text, "port=%u,", rule->port);
	if (rule->qpn)
		append(text, "qp=%#x,", rule->qpn);
	if (rule->command)
		append(text, "cmd=%s,", name_of(command_names, rule->command));
}

static void format_time(char *text, const char *before, __u32 microseconds)
{
	const struct card_name *unit = units;

	while (microseconds % unit->value)
		unit++;
	append(text, "%s=%u%s", before, microseconds / unit->value, unit->name);
}

static void format_effect(const struct card_rule *rule, char *text)
{
	static const struct card_name plain[] = {
		{ "drop", CARD_DROP },
		{ "repeat", CARD_REPEAT },
		{ "reorder", CARD_REORDER },
		{ "reject", CARD_REJECT },
		{ "timeout", CARD_TIME_OUT },
		{ "disconnect", CARD_DISCONNECT },
		{},
	};

	switch (rule->effect) {
	case CARD_GIVE_STATUS:
		append(text, "status=%s",
		       name_of(statuses(rule)->names, rule->value));
		break;
	case CARD_GIVE_ERRNO:
		append(text, "errno=%s",
		       strerrorname_np(rule->value) ?: "unknown");
		break;
	case CARD_RAISE_EVENT:
		append(text, "event=%s", name_of(event_names, rule->value));
		break;
	case CARD_DELAY:
		format_time(text, "delay", rule->value);
		break;
	default:
		append(text, "%s", name_of(plain, rule->effect));
		if (rule->value)
			format_time(text, ",after", rule->value);
	}
}

void card_rule_format(const struct card_rule *rule, char text[CARD_LINE_SIZE])
{
	*text = '\0';
	format_target(rule, text);
	if (rule->timing == CARD_NTH)
		append(text, "nth=%u,", rule->count);
	else if (rule->timing == CARD_EVERY)
		append(text, "every=%u,", rule->count);
	else if (rule->timing == CARD_BY_CHANCE)
		append(text, "prob=%.9g,seed=%u,",
		       (double)rule->count / CARD_CERTAIN, rule->seed);
	format_effect(rule, text);
}

void card_rule_format_idle(const struct card_rule *rule,
			   char text[CARD_LINE_SIZE])
{
	char own[CARD_LINE_SIZE];

	card_rule_format(rule, own);
	*text = '\0';
	append(text, "fault %u (%s) never fired: ", rule->id, own);
	if (rule->matched)
		append(text, "it had %u match%s in all", rule->matched,
		       rule->matched > 1 ? "es" : "");
	else
		append(text, "nothing matched it");
}

bool card_rule_is_for_data_path(const struct card_rule *rule)
{
	return verb_has(rule->verb, VERB_ON_DATA_PATH);
}

/* A rule is valid if printing it and parsing the text gives it back. */
bool card_rule_is_valid(const struct card_rule *rule)
{
	char text[CARD_LINE_SIZE], complaint[CARD_LINE_SIZE];
	struct card_rule again;

	card_rule_format(rule, text);
	return card_rule_parse(&again, text, complaint) &&
	       again.qpn == rule->qpn && again.command == rule->command &&
	       again.verb == rule->verb && again.port == rule->port &&
	       again.operations == rule->operations &&
	       again.timing == rule->timing && again.count == rule->count &&
	       again.seed == rule->seed && again.effect == rule->effect &&
	       again.value == rule->value;
}
