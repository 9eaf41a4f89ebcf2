// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The table of options, from which both the parser and --help work. */
#include <getopt.h>
#include <stdio.h>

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
	NAME,
	FABRIC,
	SERVER,
	REQUIRE_TRAFFIC,
	QUIET,
	VERBOSE,
	LOG,
	TRACE,
	LEAKS,
	LATE_DMA,
	FAULT,
	STRICT,
	BACKGROUND,
	LOG_COMMANDS,
	JSON,
	WATCH,
	STOCK,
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
	{ NAME, FOR_RUN | FOR_DAEMON, "name", " DEVICE",
	  "the first device's name (default: mfhca0)" },
	{ FABRIC, FOR_RUN | FOR_DAEMON, "fabric", " NAME",
	  "runs with the same name reach each other" },
	{ FABRIC, FOR_CONTROL, "fabric", " NAME", "the cards of that fabric" },
	{ SERVER, FOR_CONTROL, "server", " DIRECTORY",
	  "the cards of 'mfhca serve DIRECTORY'" },
	{ REQUIRE_TRAFFIC, FOR_RUN, "require-traffic", "[=BYTES]",
	  "fail if too little, or nothing, crossed the cards" },
	{ QUIET, FOR_LOGS, "quiet", "", "do not explain failures" },
	{ VERBOSE, FOR_LOGS, "verbose", "",
	  "also explain those that correct programs provoke" },
	{ LOG, FOR_LOGS, "log", " FILE",
	  "write to FILE in place of standard error" },
	{ TRACE, FOR_LOGS, "trace", "",
	  "log each command, request and completion" },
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
			printf("  %-25s  %s\n", words, known->help);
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

static void take_option(struct options *options, int id, const char *value)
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
	case NAME:
		parse_device_name(fabric, value);
		break;
	case FABRIC:
		options->fabric = value;
		options->names_fabric = true;
		break;
	case SERVER:
		options->server = value;
		break;
	case REQUIRE_TRAFFIC:
		options->requires_traffic = true;
		options->fewest_bytes = parse_bytes(value ?: "0");
		break;
	case QUIET:
		options->wishes &= ~CARD_EXPLAIN;
		break;
	case VERBOSE:
		options->wishes |= CARD_VERBOSE;
		break;
	case LOG:
		options->log = value;
		options->wishes |= CARD_UNLIMITED;
		break;
	case TRACE:
		options->wishes |= CARD_TRACE;
		break;
	case LEAKS:
		options->wishes |= CARD_LEAKS;
		break;
	case LATE_DMA:
		options->wishes |= CARD_LATE_DMA;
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
	case STOCK:
		options->stock = true;
		break;
	default:
		options->help = true;
	}
}

char **options_parse(struct options *options, int argc, char **argv,
		     enum command_bit command)
{
	/* Only a program's own arguments must be left alone. */
	const char *letters = command == FOR_RUN ? "+:h" : ":h";
	struct option list[sizeof(known_options) / sizeof(*known_options)] = {};
	const char *chips = NULL;
	int id;

	list_for_getopt(list, command);
	*options =
		(struct options){ .fabric = "default", .wishes = CARD_EXPLAIN };
	while ((id = getopt_long(argc, argv, letters, list, NULL)) != -1) {
		if (id == CARD)
			chips = optarg;
		else if (id == ':')
			give_up("option '%s' needs a value", argv[optind - 1]);
		else if (id != '?')
			take_option(options, id, optarg);
		else if (optopt >= CARD || optopt == 'h')
			give_up("option '%s' takes no value", argv[optind - 1]);
		else
			give_up("unknown option '%s'; try 'mfhca %s --help'",
				optopt ? (char[]){ '-', optopt, '\0' } :
					 argv[optind - 1],
				*argv);
	}
	/* It must agree with --cards, which may have come after it. */
	if (chips)
		parse_chips(&options->daemon.options, chips);
	if (options->wishes & CARD_VERBOSE && !(options->wishes & CARD_EXPLAIN))
		give_up("--quiet and --verbose contradict each other");
	if (options->server && options->names_fabric)
		give_up("give --fabric or --server, not both");
	return argv + optind;
}
