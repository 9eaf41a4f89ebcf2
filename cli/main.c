// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The table of commands, and their help. */
#include <stdio.h>
#include <string.h>

#include "cli.h"
#include "daemon/capture.h"

static int command_daemon(const struct options *options, char **operands)
{
	struct daemon_config config = options->daemon;
	struct fabric_place place;

	if (!place_find(&place, options->fabric))
		return EXIT_TROUBLE;
	place_set_wired(&place, config.options.netdev[0]);
	options_fill_defaults(&config.options);
	config.capture = capture_open(options->capture);
	return daemon_run(&place, &config);
}

static const struct command {
	const char *name;
	enum command_bit bit;
	int (*run)(const struct options *options, char **operands);
	const char *operands; /* NULL if it takes none */
	const char *summary;
	const char *examples;
} commands[] = {
	{ "run", FOR_RUN, command_run, "[--] PROGRAM [ARGUMENT]...",
	  "Run a program with software RDMA devices",
	  "  mfhca run ibv_devinfo\n"
	  "  mfhca run ibv_rc_pingpong & sleep 1; mfhca run ibv_rc_pingpong localhost\n"
	  "  mfhca run --netdev eth0 rping -c -a 192.0.2.1\n"
	  "  mfhca run --fabric ci --require-traffic make check\n"
	  "  mfhca run --fault op=write,nth=3,status=rem_access_err ./client\n"
	  "  mfhca run --fault verb=ibv_reg_mr,nth=2,errno=ENOMEM ./client\n"
	  "  mfhca run --fault nth=1,reject --fault disconnect,after=2s ./client\n" },
	{ "show", FOR_SHOW, command_show, NULL,
	  "List the ports, counters and objects of running cards",
	  "  mfhca show --watch\n"
	  "  mfhca show --fabric ci --json\n" },
	{ "fault", FOR_FAULT, command_fault, "add RULE | list | clear [ID]",
	  "Change the fault rules of running cards",
	  "  mfhca fault add prob=0.01,seed=7,drop\n"
	  "  mfhca fault add op=read,delay=50ms\n"
	  "  mfhca fault add verb=rdma_connect,errno=ENOMEM\n"
	  "  mfhca fault add port=7471,disconnect\n"
	  "  mfhca fault list\n"
	  "  mfhca fault clear 1\n" },
	{ "link", FOR_LINK, command_link, "down | up [CARD[:PORT]]",
	  "Pull a port's cable, or put it back",
	  "  mfhca link down       # card 0, port 1\n"
	  "  mfhca link up mfhca1:2\n" },
	{ "card", FOR_HOTPLUG, command_card, "remove | add [CARD]",
	  "Remove a card under its programs, or bring it back",
	  "  mfhca card remove     # card 0\n"
	  "  mfhca card add mfhca1\n" },
	{ "daemon", FOR_DAEMON, command_daemon, NULL,
	  "Keep a fabric running until a signal comes",
	  "  mfhca daemon --fabric lab --card connectx,tavor &\n" },
	{ "serve", FOR_SERVE, command_serve, "DIRECTORY",
	  "Offer cards to QEMU guests, on vfio-user sockets",
	  "  mfhca serve --cards 2 /tmp/cards    # prints QEMU's arguments\n" },
	{ "bind", FOR_BIND, command_bind, "PCI_ADDRESS",
	  "Move an adapter to the ib_mfhca module, or back",
	  "  mfhca bind 0000:03:00.0\n"
	  "  mfhca bind --stock 0000:03:00.0\n" },
	{ "selftest", FOR_SELFTEST, command_selftest, "[DEVICE[:PORT]]",
	  "Check each transport and opcode of any device, in loopback",
	  "  mfhca selftest              # every port of every device\n"
	  "  mfhca selftest mlx4_0:2\n"
	  "  mfhca selftest --gid-index 1 rxe0\n"
	  "  mfhca run mfhca selftest    # a software card\n" },
	{},
};

static void print_overview(void)
{
	puts("Usage: mfhca COMMAND [OPTION]... [OPERAND]...\n"
	     "       mfhca --help | --version\n"
	     "Run verbs programs with no RDMA hardware, root or kernel module.\n"
	     "\n"
	     "Commands:");
	for (const struct command *command = commands; command->name; command++)
		printf("  %-10s%s\n", command->name, command->summary);
	puts("\n"
	     "Examples:\n"
	     "  mfhca run ibv_devinfo\n"
	     "  mfhca run --help\n"
	     "\n"
	     "The manual is mfhca(1).");
}

static void print_help(const struct command *command)
{
	printf("Usage: mfhca %s [OPTION]...%s%s\n%s.\n\nOptions:\n",
	       command->name, command->operands ? " " : "",
	       command->operands ?: "", command->summary);
	print_options(command->bit);
	printf("\nExamples:\n%s\nThe manual is mfhca(1).\n", command->examples);
}

static int run_command(int argc, char **argv)
{
	const struct command *command = commands;
	struct options options;
	char **operands;

	while (command->name && strcasecmp(command->name, *argv) != 0)
		command++;
	if (!command->name)
		give_up("unknown %s '%s'; try 'mfhca --help'",
			**argv == '-' ? "option" : "command", *argv);
	operands = options_parse(&options, argc, argv, command->bit);
	if (options.help) {
		print_help(command);
		return EXIT_SUCCESS;
	}
	if (*operands && !command->operands)
		give_up("%s takes no operand, but got '%s'", command->name,
			*operands);
	return command->run(&options, operands);
}

void flush_output(void)
{
	if (fflush(stdout) || ferror(stdout))
		give_up("cannot write to standard output");
}

int main(int argc, char **argv)
{
	int status = EXIT_SUCCESS;

	if (argc < 2)
		give_up("no command given; try 'mfhca --help'");
	if (is_word(argv[1], "help") && argv[2] && *argv[2] != '-')
		status = run_command(2, (char *[]){ argv[2], "--help", NULL });
	else if (is_word(argv[1], "help") || !strcmp(argv[1], "-h"))
		print_overview();
	else if (is_word(argv[1], "version") || !strcmp(argv[1], "-V"))
		puts("mfhca " MFHCA_VERSION);
	else
		status = run_command(argc - 1, argv + 1);
	flush_output();
	return status;
}
