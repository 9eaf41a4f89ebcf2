// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The options that describe a fabric. */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "card/card.h"
#include "cli.h"

void print_usage(void)
{
	printf("Usage: mfhca run [OPTION]... [--] PROGRAM [ARGUMENT]...\n"
	       "       mfhca daemon [OPTION]... [--strict] [--background]\n"
	       "       mfhca serve [OPTION]... [--strict] [--log-commands FILE] DIR\n"
	       "       mfhca show [--fabric NAME | --server DIR] [--json] [--watch[=SECONDS]]\n"
	       "       mfhca fault [--fabric NAME | --server DIR] add RULE | list | clear [ID]\n"
	       "       mfhca link [--fabric NAME | --server DIR] down|up [CARD[:PORT]]\n"
	       "       mfhca bind [--stock] PCI_ADDRESS\n"
	       "\n"
	       "run     Runs PROGRAM with software RDMA devices, and no root or kernel support.\n"
	       "daemon  Serves a fabric until it is signalled. 'run' starts one by itself.\n"
	       "serve   Offers cards to QEMU guests, on vfio-user sockets in DIR.\n"
	       "show    Lists the ports, counters and objects of cards that are running.\n"
	       "fault   Changes the fault rules of cards that are running.\n"
	       "link    Pulls a port's cable, or puts it back (default: card 0, port 1).\n"
	       "bind    Moves an adapter to the ib_mfhca module; with --stock, back to ib_mthca.\n"
	       "\n"
	       "  --card CHIP    connectx (the default), arbel or tavor; or a list, as in\n"
	       "                 connectx,tavor, with one chip for each card\n"
	       "  --cards N      how many cards, 1 (the default) to %d\n"
	       "  --link LAYER   infiniband (the default), or ethernet for RoCE addressing\n"
	       "  --fabric NAME  runs with the same name reach each other (default: default)\n"
	       "  --name DEVICE  the first device's name (default: mfhca0)\n"
	       "  --require-traffic[=BYTES]  fail if nothing, or less than BYTES, crossed the cards\n"
	       "  --quiet        do not explain failures\n"
	       "  --verbose      explain also those that correct programs provoke\n"
	       "  --log FILE     write all explanations to FILE, in place of standard error\n"
	       "  --trace        log each firmware command, work request and completion\n"
	       "  --leaks        list the objects that a program never destroyed\n"
	       "  --late-dma     read send buffers and deliver as late as is allowed\n"
	       "  --fault RULE   fail on request, as in op=write,nth=3,status=rem_access_err\n"
	       "  --strict       have the cards report each rule that their driver breaks\n"
	       "  --background   return once ready, and leave soon after the last client\n"
	       "  --log-commands FILE  write each firmware command and its mailbox to FILE\n"
	       "  -h, --help     show this text\n"
	       "\n"
	       "Example: mfhca run ibv_rc_pingpong & sleep 1; mfhca run ibv_rc_pingpong localhost\n",
	       CARD_MAX_CARDS);
}

void format_chips(const struct fabric_options *options, char *text)
{
	const __u16 *chips = options->pci_devices;
	bool mixed = false;

	for (unsigned int i = 1; i < options->cards; i++)
		mixed |= chips[i] != chips[0];
	text = stpcpy(text, card_model_of(chips[0])->name);
	for (unsigned int i = 1; mixed && i < options->cards; i++)
		text = stpcpy(stpcpy(text, ","), card_model_of(chips[i])->name);
}

static __u16 parse_chip(const char *name, int length)
{
	char word[CHIPS_TEXT_SIZE];
	const struct card_model *model;

	snprintf(word, sizeof(word), "%.*s", length, name);
	model = card_model_named(word);
	if (model)
		return model->pci_device;
	complain(
		"unknown card '%.*s': the choices are connectx, arbel and tavor",
		length, name);
	exit(EXIT_TROUBLE);
}

/* One chip is that of every card. A list also says how many there are. */
static void parse_chips(struct fabric_options *options, const char *list)
{
	unsigned int count = 0;

	for (const char *name = list, *end;; name = end + 1) {
		end = strchrnul(name, ',');
		if (count == CARD_MAX_CARDS) {
			complain("--card lists more than %d cards",
				 CARD_MAX_CARDS);
			exit(EXIT_TROUBLE);
		}
		options->pci_devices[count++] = parse_chip(name, end - name);
		if (!*end)
			break;
	}
	if (count == 1) {
		while (count < CARD_MAX_CARDS)
			options->pci_devices[count++] = options->pci_devices[0];
	} else if (options->cards && options->cards != count) {
		complain("--card lists %u cards, but --cards says %u", count,
			 options->cards);
		exit(EXIT_TROUBLE);
	} else {
		options->cards = count;
	}
}

const char *link_name(enum fabric_link link)
{
	return link == LINK_ETHERNET ? "ethernet" : "infiniband";
}

static enum fabric_link parse_link(const char *name)
{
	for (enum fabric_link link = LINK_INFINIBAND; link <= LINK_ETHERNET;
	     link++)
		if (!strcasecmp(name, link_name(link)))
			return link;
	complain("unknown link '%s': the choices are infiniband and ethernet",
		 name);
	exit(EXIT_TROUBLE);
}

static __u64 parse_bytes(const char *text)
{
	unsigned long long bytes;
	char *end;

	errno = 0;
	bytes = strtoull(text, &end, 10);
	if (!isdigit((unsigned char)*text) || *end || errno) {
		complain("--require-traffic takes a number of bytes, not '%s'",
			 text);
		exit(EXIT_TROUBLE);
	}
	return bytes;
}

static __u16 parse_count(const char *text)
{
	char *end;
	long count = strtol(text, &end, 10);

	if (*end || count < 1 || count > CARD_MAX_CARDS) {
		complain("--cards takes a number from 1 to %d, not '%s'",
			 CARD_MAX_CARDS, text);
		exit(EXIT_TROUBLE);
	}
	return count;
}

static void parse_name(struct fabric_options *options, const char *name)
{
	const int longest = sizeof(options->name) - 1;

	if (!name_is_plain(name, longest)) {
		complain("bad device name '%s': " PLAIN_NAME_RULE, name,
			 longest);
		exit(EXIT_TROUBLE);
	}
	snprintf(options->name, sizeof(options->name), "%s", name);
}

static double parse_interval(const char *text)
{
	char *end;
	double seconds = strtod(text, &end);

	if (!*end && seconds >= 0.01 && seconds <= 3600)
		return seconds;
	complain("--watch takes seconds from 0.01 to 3600, not '%s'", text);
	exit(EXIT_TROUBLE);
}

static void parse_fault(struct options *options, const char *text)
{
	if (options->rule_count == CARD_RULES) {
		complain("there can be at most %d fault rules", CARD_RULES);
		exit(EXIT_TROUBLE);
	}
	parse_rule(&options->rules[options->rule_count++], text);
}

int open_log(const struct options *options)
{
	int fd;

	if (!options->log)
		return -1;
	fd = open(options->log,
		  O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0666);
	if (fd >= 0)
		return fd;
	complain("cannot write %s: %s", options->log, strerror(errno));
	exit(EXIT_TROUBLE);
}

static void check_agreement(const struct options *options)
{
	if (options->wishes & CARD_VERBOSE && !(options->wishes & CARD_EXPLAIN))
		complain("--quiet and --verbose contradict each other");
	else if (options->server && options->names_fabric)
		complain("give --fabric or --server, not both");
	else
		return;
	exit(EXIT_TROUBLE);
}

/* Marks an option that only sets its enum card_wish. */
#define WISH 0x100

#define FOR_ALL (FOR_RUN | FOR_DAEMON | FOR_SERVE)

static const struct {
	struct option option;
	unsigned int commands;
} all_options[] = {
	{ { "card", required_argument, NULL, 'c' }, FOR_ALL },
	{ { "cards", required_argument, NULL, 'n' }, FOR_ALL },
	{ { "help", no_argument, NULL, 'h' }, FOR_ALL | FOR_CONTROL },
	{ { "fabric", required_argument, NULL, 'f' },
	  FOR_RUN | FOR_DAEMON | FOR_CONTROL },
	{ { "json", no_argument, NULL, 'j' }, FOR_SHOW },
	{ { "watch", optional_argument, NULL, 'w' }, FOR_SHOW },
	{ { "server", required_argument, NULL, 'S' }, FOR_CONTROL },
	{ { "link", required_argument, NULL, 'k' }, FOR_RUN | FOR_DAEMON },
	{ { "name", required_argument, NULL, 'd' }, FOR_RUN | FOR_DAEMON },
	{ { "require-traffic", optional_argument, NULL, 't' }, FOR_RUN },
	{ { "quiet", no_argument, NULL, 'q' }, FOR_RUN | FOR_SERVE },
	{ { "verbose", no_argument, NULL, WISH | CARD_VERBOSE },
	  FOR_RUN | FOR_SERVE },
	{ { "trace", no_argument, NULL, WISH | CARD_TRACE },
	  FOR_RUN | FOR_SERVE },
	{ { "leaks", no_argument, NULL, WISH | CARD_LEAKS }, FOR_RUN },
	{ { "late-dma", no_argument, NULL, WISH | CARD_LATE_DMA },
	  FOR_RUN | FOR_SERVE },
	{ { "log", required_argument, NULL, 'L' }, FOR_RUN | FOR_SERVE },
	{ { "fault", required_argument, NULL, 'F' }, FOR_RUN | FOR_SERVE },
	{ { "strict", no_argument, NULL, 's' }, FOR_DAEMON | FOR_SERVE },
	{ { "background", no_argument, NULL, 'b' }, FOR_DAEMON },
	{ { "log-commands", required_argument, NULL, 'l' }, FOR_SERVE },
};

#define OPTION_COUNT (sizeof(all_options) / sizeof(all_options[0]))

int options_parse(struct options *options, int argc, char **argv,
		  enum option_set command)
{
	struct option known[OPTION_COUNT + 1] = {}, *next = known;
	struct fabric_options *fabric = &options->daemon.options;
	const char *chips = NULL;

	for (size_t i = 0; i < OPTION_COUNT; i++)
		if (all_options[i].commands & command)
			*next++ = all_options[i].option;
	*options =
		(struct options){ .fabric = "default", .wishes = CARD_EXPLAIN };
	for (;;) {
		const int before = optind;
		/* Only a program's own arguments must be left alone. */
		int letter = getopt_long(argc, argv,
					 command == FOR_RUN ? "+:h" : ":h",
					 known, NULL);
		/* It stays on a word whose letters it has not finished. */
		const char *word =
			argv[optind > before && *argv[optind - 1] == '-' ?
				     optind - 1 :
				     optind];

		switch (letter) {
		case -1:
			if (chips)
				parse_chips(fabric, chips);
			check_agreement(options);
			return optind;
		case WISH ... 2 * WISH:
			options->wishes |= letter - WISH;
			break;
		case 'q':
			options->wishes &= ~CARD_EXPLAIN;
			break;
		case 'L':
			options->log = optarg;
			options->wishes |= CARD_UNLIMITED;
			break;
		case 'F':
			parse_fault(options, optarg);
			break;
		case 'j':
			options->json = true;
			break;
		case 'w':
			options->interval = parse_interval(optarg ?: "1");
			break;
		case 'S':
			options->server = optarg;
			break;
		case 's':
			options->daemon.strict = true;
			break;
		case 't':
			options->requires_traffic = true;
			options->fewest_bytes = optarg ? parse_bytes(optarg) :
							 0;
			break;
		case 'l':
			options->command_log = optarg;
			break;
		case 'b':
			options->daemon.background = true;
			break;
		case 'c':
			chips = optarg;
			break;
		case 'n':
			fabric->cards = parse_count(optarg);
			break;
		case 'k':
			fabric->link = parse_link(optarg);
			break;
		case 'f':
			options->fabric = optarg;
			options->names_fabric = true;
			break;
		case 'd':
			parse_name(fabric, optarg);
			break;
		case 'h':
			print_usage();
			exit(EXIT_SUCCESS);
		case ':':
			complain("option '%s' needs a value", word);
			exit(EXIT_TROUBLE);
		default:
			complain("unknown option '%s'; try 'mfhca --help'",
				 word);
			exit(EXIT_TROUBLE);
		}
	}
}
