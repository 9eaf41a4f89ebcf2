// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The options that describe a fabric. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <mfhca/hw/regs.h>

#include "card/card.h"
#include "cli.h"

void print_usage(void)
{
	printf("Usage: mfhca run [OPTION]... [--] PROGRAM [ARGUMENT]...\n"
	       "       mfhca daemon [OPTION]... [--strict] [--background]\n"
	       "       mfhca serve [--card CHIP] [--cards N] [--strict] [--log-commands FILE] DIR\n"
	       "       mfhca bind [--stock] PCI_ADDRESS\n"
	       "\n"
	       "run     Runs PROGRAM with software RDMA devices, and no root or kernel support.\n"
	       "daemon  Serves a fabric until it is signalled. 'run' starts one by itself.\n"
	       "serve   Offers cards to QEMU guests, on vfio-user sockets in DIR.\n"
	       "bind    Moves an adapter to the ib_mfhca module; with --stock, back to ib_mthca.\n"
	       "\n"
	       "  --card CHIP    the chip: arbel (the default)\n"
	       "  --cards N      how many cards, 1 (the default) to %d\n"
	       "  --fabric NAME  runs with the same name reach each other (default: default)\n"
	       "  --name DEVICE  the first device's name (default: mfhca0)\n"
	       "  --strict       have the cards report each rule that their driver breaks\n"
	       "  --background   return once ready, and leave soon after the last client\n"
	       "  --log-commands FILE  write each firmware command and its mailbox to FILE\n"
	       "  -h, --help     show this text\n"
	       "\n"
	       "Example: mfhca run ibv_rc_pingpong & sleep 1; mfhca run ibv_rc_pingpong localhost\n",
	       CARD_MAX_CARDS);
}

const char *card_name(__u16 pci_device)
{
	const struct card_model *model = card_model_of(pci_device);

	return model ? model->name : NULL;
}

static __u16 parse_card(const char *name)
{
	const struct card_model *model = card_model_named(name);

	if (model)
		return model->pci_device;
	complain("unknown card '%s': the choice is arbel", name);
	exit(EXIT_TROUBLE);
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

#define FOR_ALL (FOR_RUN | FOR_DAEMON | FOR_SERVE)

static const struct {
	struct option option;
	unsigned int commands;
} all_options[] = {
	{ { "card", required_argument, NULL, 'c' }, FOR_ALL },
	{ { "cards", required_argument, NULL, 'n' }, FOR_ALL },
	{ { "help", no_argument, NULL, 'h' }, FOR_ALL },
	{ { "fabric", required_argument, NULL, 'f' }, FOR_RUN | FOR_DAEMON },
	{ { "name", required_argument, NULL, 'd' }, FOR_RUN | FOR_DAEMON },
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

	for (size_t i = 0; i < OPTION_COUNT; i++)
		if (all_options[i].commands & command)
			*next++ = all_options[i].option;
	*options = (struct options){ .fabric = "default" };
	for (;;) {
		const char *word = argv[optind];

		switch (getopt_long(argc, argv, "+:h", known, NULL)) {
		case -1:
			return optind;
		case 's':
			options->daemon.strict = true;
			break;
		case 'l':
			options->command_log = optarg;
			break;
		case 'b':
			options->daemon.background = true;
			break;
		case 'c':
			fabric->pci_device = parse_card(optarg);
			break;
		case 'n':
			fabric->cards = parse_count(optarg);
			break;
		case 'f':
			options->fabric = optarg;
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
