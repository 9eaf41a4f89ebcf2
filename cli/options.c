// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The table of options, from which both the parser and --help work. */
#include <getopt.h>
#include <stdio.h>
#include <string.h>

#include "cli.h"

#define FOR_CARDS   (FOR_RUN | FOR_DAEMON | FOR_SERVE)
#define FOR_LOGS    (FOR_RUN | FOR_SERVE)
#define FOR_CONTROL (FOR_SHOW | FOR_FAULT | FOR_LINK)

/* Past every character, which is what getopt gives for a short option. */
enum option_id {
	CARD = 256,
	CARDS,
	PORTS,
	LINK,
	NETDEV,
	NAME,
	FABRIC,
	SERVER,
	REQUIRE_TRAFFIC,
	PRIVATE_MEMORY,
	QUIET,
	VERBOSE,
	LOG,
	TRACE,
	CAPTURE,
	LEAKS,
	LATE_DMA,
	FAULT,
	STRICT,
	BACKGROUND,
	LOG_COMMANDS,
	JSON,
	WATCH,
	STOCK,
	FORCE,
	GID_INDEX,
};

static const struct known_option {
	int id;
	unsigned int commands;
	const char *name;
	const char *value; /* as --help shows it; in brackets if optional */
	const char *help;
} known_options[] = {
	{ CARD, FOR_CARDS, "card", " CHIP[,CHIP]...",
	  "connectx (the default), arbel or tavor" },
	{ CARDS, FOR_CARDS, "cards", " N", "how many cards (default: 1)" },
	{ PORTS, FOR_CARDS, "ports", " N",
	  "ports on each card: 1 (the default) or 2" },
	{ LINK, FOR_RUN | FOR_DAEMON, "link", " LAYER",
	  "infiniband (the default) or ethernet" },
	{ NETDEV, FOR_RUN | FOR_DAEMON, "netdev", " INTERFACE|ADDRESS",
	  "speak RoCE v2 there, to other hosts" },
	{ NAME, FOR_RUN | FOR_DAEMON, "name", " DEVICE",
	  "the first device's name (default: mfhca0)" },
	{ FABRIC, FOR_RUN | FOR_DAEMON, "fabric", " NAME",
	  "runs with the same name reach each other" },
	{ FABRIC, FOR_CONTROL | FOR_HOTPLUG, "fabric", " NAME",
	  "the cards of that fabric" },
	{ SERVER, FOR_CONTROL, "server", " DIRECTORY",
	  "the cards of 'mfhca serve DIRECTORY'" },
	{ REQUIRE_TRAFFIC, FOR_RUN, "require-traffic", "[=BYTES]",
	  "fail if too little, or nothing, crossed the cards" },
	{ PRIVATE_MEMORY, FOR_RUN, "private-memory", "",
	  "leave every allocation to the C library" },
	{ QUIET, FOR_LOGS, "quiet", "", "do not explain failures" },
	{ VERBOSE, FOR_LOGS, "verbose", "",
	  "also explain those that correct programs provoke" },
	{ LOG, FOR_LOGS, "log", " FILE",
	  "write to FILE in place of standard error" },
	{ TRACE, FOR_LOGS, "trace", "",
	  "log commands, requests, completions and CM events" },
	{ CAPTURE, FOR_CARDS, "capture", " FILE",
	  "write all packets to FILE, for Wireshark" },
	{ LEAKS, FOR_RUN, "leaks", "",
	  "list the objects that were never destroyed" },
	{ LATE_DMA, FOR_LOGS, "late-dma", "",
	  "move the data as late as is allowed" },
	{ FAULT, FOR_LOGS, "fault", " RULE",
	  "fail as the rule says; may be repeated" },
	{ STRICT, FOR_DAEMON | FOR_SERVE, "strict", "",
	  "report each rule that the driver breaks" },
	{ BACKGROUND, FOR_DAEMON, "background", "",
	  "return once ready, and leave after the last client" },
	{ LOG_COMMANDS, FOR_SERVE, "log-commands", " FILE",
	  "write each firmware command and mailbox to FILE" },
	{ JSON, FOR_SHOW, "json", "", "print JSON in place of tables" },
	{ WATCH, FOR_SHOW, "watch", "[=SECONDS]",
	  "repeat, with rates (default: every second)" },
	{ STOCK, FOR_BIND, "stock", "", "give it back to Linux's own driver" },
	{ FORCE, FOR_BIND, "force", "",
	  "take it even if an Ethernet port will be lost" },
	{ GID_INDEX, FOR_SELFTEST, "gid-index", " N",
	  "address the port by that GID" },
	{ 'h', ~0U, "help", "", "show this text" },
	{},
};

void print_options(enum command_bit command)
{
	const struct known_option *known;
	char words[40];

	for (known = known_options; known->name; known++) {
		snprintf(words, sizeof(words), "--%s%s", known->name,
			 known->value);
		if (known->commands & command)
			printf("  %-26s  %s\n", words, known->help);
	}
}

static void list_for_getopt(struct option *list, enum command_bit command)
{
	const struct known_option *known;

	for (known = known_options; known->name; known++) {
		if (!(known->commands & command))
			continue;
		list->name = known->name;
		list->val = known->id;
		if (*known->value)
			list->has_arg = *known->value == '[' ?
						optional_argument :
						required_argument;
		list++;
	}
}

static void take_option(struct options *options, int id, char *value)
{
	struct fabric_options *fabric = &options->daemon.options;

	switch (id) {
	case CARDS:
		fabric->cards = parse_count("--cards", value, CARD_MAX_CARDS);
		break;
	case PORTS:
		fabric->ports = parse_count("--ports", value, CARD_PORTS);
		break;
	case LINK:
		fabric->link = parse_link(value);
		break;
	case NETDEV:
		parse_netdev(fabric, trim(value));
		break;
	case NAME:
		parse_device_name(fabric, trim(value));
		break;
	case FABRIC:
		options->fabric = trim(value);
		options->names_fabric = true;
		break;
	case SERVER:
		options->server = value;
		break;
	case REQUIRE_TRAFFIC:
		options->requires_traffic = true;
		options->fewest_bytes = parse_bytes(value ?: "0");
		break;
	case PRIVATE_MEMORY:
		options->private_memory = true;
		break;
	case QUIET:
		options->debug_flags &= ~CARD_EXPLAIN;
		break;
	case VERBOSE:
		options->debug_flags |= CARD_VERBOSE;
		break;
	case LOG:
		options->log = value;
		options->debug_flags |= CARD_UNLIMITED;
		break;
	case TRACE:
		options->debug_flags |= CARD_TRACE;
		break;
	case CAPTURE:
		options->capture = value;
		break;
	case LEAKS:
		options->debug_flags |= CARD_LEAKS;
		break;
	case LATE_DMA:
		options->debug_flags |= CARD_LATE_DMA;
		break;
	case FAULT:
		if (options->rule_count == CARD_RULES)
			give_up("there can be at most %d fault rules",
				CARD_RULES);
		parse_rule(&options->rules[options->rule_count++], value);
		break;
	case STRICT:
		options->daemon.strict = true;
		break;
	case BACKGROUND:
		options->daemon.background = true;
		break;
	case LOG_COMMANDS:
		options->command_log = value;
		break;
	case JSON:
		options->json = true;
		break;
	case WATCH:
		options->interval = parse_interval(value ?: "1");
		break;
	case FORCE:
		options->force = true;
		break;
	case STOCK:
		options->stock = true;
		break;
	case GID_INDEX:
		options->gid_index = parse_gid_index(value);
		break;
	default:
		options->help = true;
	}
}

static bool ends_with_comma(const char *list)
{
	return *list && strchr(list, '\0')[-1] == ',';
}

static bool continues_chips(const char *list, const char *next)
{
	if (*next == '+' || (*list && strchr(list, '\0')[-1] == '+'))
		return true;
	return ends_with_comma(list) && starts_with_chip(next);
}

/* What follows a rule that is whole and has no final comma is the program. */
static bool continues_rule(const char *text, const char *next)
{
	char longer[CARD_LINE_SIZE], complaint[CARD_LINE_SIZE];
	struct card_rule rule;

	if (card_rule_parse(&rule, text, complaint))
		return ends_with_comma(text) && card_rule_starts_item(next);
	snprintf(longer, sizeof(longer), "%s %s", text, next);
	return card_rule_starts_item(next) ||
	       card_rule_parse(&rule, longer, complaint);
}

/* Takes in the words into which a shell has split a value such as "a, b". */
static char *rejoin(char *value, char **argv,
		    bool (*continues)(const char *value, const char *next))
{
	while (argv[optind] && *argv[optind] != '-' &&
	       continues(value, argv[optind]))
		value = join_words(value, argv[optind++]);
	return value;
}

/* Has getopt try again with --late-dma in place of --late_dma or --Late-DMA. */
static void respell(char **argv, const struct option *list)
{
	char *given = argv[optind - 1], *value = strchrnul(given, '=');
	const char *starts[2] = {};
	char name[40];

	snprintf(name, sizeof(name), "%.*s", (int)(value - given), given);
	for (; list->name; list++) {
		if (is_word(name, list->name)) {
			if (asprintf(&argv[--optind], "--%s%s", list->name,
				     value) < 0)
				give_up("out of memory");
			return;
		}
		if (!is_word(name, "") && after_word(list->name, name))
			starts[!!starts[0]] = list->name;
	}
	if (starts[1])
		give_up("option '%s' could be --%s or --%s", name, starts[0],
			starts[1]);
	give_up("unknown option '%s'; try 'mfhca %s --help'", given, *argv);
}

static void complete_value(struct options *options, int id, char **argv)
{
	double time;

	if (id == FAULT)
		optarg = rejoin(optarg, argv, continues_rule);
	/* Its command has no operands, so a time there can only be its own. */
	if (id == WATCH && !optarg && argv[optind] &&
	    read_microseconds(argv[optind], 1, &time))
		optarg = argv[optind++];
	options->operand_may_be_size = id == REQUIRE_TRAFFIC && !optarg &&
				       argv[optind] && *argv[optind] != '-';
}

char **options_parse(struct options *options, int argc, char **argv,
		     enum command_bit command)
{
	/* Only a program's own arguments must be left alone. */
	const char *letters = command == FOR_RUN ? "+:h" : ":h";
	struct option list[sizeof(known_options) / sizeof(*known_options)] = {};
	char chips[CARD_LINE_SIZE];
	bool names_chips = false;
	int id;

	list_for_getopt(list, command);
	*options = (struct options){ .fabric = "default",
				     .debug_flags = CARD_EXPLAIN,
				     .gid_index = -1 };
	while ((id = getopt_long(argc, argv, letters, list, NULL)) != -1) {
		complete_value(options, id, argv);
		if (id == CARD) {
			snprintf(chips, sizeof(chips), "%s",
				 rejoin(optarg, argv, continues_chips));
			names_chips = true;
		} else if (id == ':') {
			give_up("option '%s' needs a value", argv[optind - 1]);
		} else if (id != '?') {
			take_option(options, id, optarg);
		} else if (optopt >= CARD || optopt == 'h') {
			give_up("option '%s' takes no value", argv[optind - 1]);
		} else if (optopt) {
			give_up("unknown option '-%c'; try 'mfhca %s --help'",
				optopt, *argv);
		} else {
			respell(argv, list);
		}
	}
	/* It must agree with --cards, which may have come after it. */
	if (names_chips)
		parse_chips(options, chips);
	for (unsigned int i = 0; i < CARD_MAX_CARDS; i++)
		if (options->variants[i] && command != FOR_SERVE)
			give_up("a card's variants test a guest's driver, and need 'mfhca serve'");
	if (options->debug_flags & CARD_VERBOSE &&
	    !(options->debug_flags & CARD_EXPLAIN))
		give_up("--quiet and --verbose contradict each other");
	if (options->daemon.options.netdev[0]) {
		if (options->daemon.options.link == LINK_INFINIBAND)
			give_up("--netdev is Ethernet, and contradicts --link infiniband");
		options->daemon.options.link = LINK_ETHERNET;
	}
	if (options->server && options->names_fabric)
		give_up("give --fabric or --server, not both");
	return argv + optind;
}
