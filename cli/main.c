// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"

static int command_daemon(int argc, char **argv)
{
	struct fabric_place place;
	struct options options;
	int first = options_parse(&options, argc, argv, FOR_DAEMON);

	if (first < argc) {
		complain("daemon takes no operand, but got '%s'", argv[first]);
		return EXIT_TROUBLE;
	}
	if (!place_find(&place, options.fabric))
		return EXIT_TROUBLE;
	options_fill_defaults(&options.daemon.options);
	return daemon_run(&place, &options.daemon);
}

int main(int argc, char **argv)
{
	const char *command = argv[argc > 1];

	if (argc < 2) {
		complain("no command given; try 'mfhca --help'");
		return EXIT_TROUBLE;
	}
	if (!strcmp(command, "run"))
		return command_run(argc - 1, argv + 1);
	if (!strcmp(command, "serve"))
		return command_serve(argc - 1, argv + 1);
	if (!strcmp(command, "show"))
		return command_show(argc - 1, argv + 1);
	if (!strcmp(command, "fault"))
		return command_fault(argc - 1, argv + 1);
	if (!strcmp(command, "link"))
		return command_link(argc - 1, argv + 1);
	if (!strcmp(command, "bind"))
		return command_bind(argc - 1, argv + 1);
	if (!strcmp(command, "daemon"))
		return command_daemon(argc - 1, argv + 1);
	if (!strcmp(command, "--help") || !strcmp(command, "-h")) {
		print_usage();
		return EXIT_SUCCESS;
	}
	if (!strcmp(command, "--version")) {
		puts("mfhca " MFHCA_VERSION);
		return EXIT_SUCCESS;
	}
	complain("unknown %s '%s'; try 'mfhca --help'",
		 command[0] == '-' ? "option" : "command", command);
	return EXIT_TROUBLE;
}
