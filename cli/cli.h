/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The mfhca command. */
#ifndef MFHCA_CLI_CLI_H
#define MFHCA_CLI_CLI_H

#include "daemon/daemon.h"

/* The statuses of env(1) and its kin, which leave the rest to the program. */
#define EXIT_TROUBLE	125
#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND	127

enum option_set {
	FOR_RUN = 1 << 0,
	FOR_DAEMON = 1 << 1,
	FOR_SERVE = 1 << 2,
};

struct options {
	const char *fabric;
	const char *command_log;
	struct daemon_config daemon;
};

/* Returns the index of the first operand. Exits on bad input and --help. */
int options_parse(struct options *options, int argc, char **argv,
		  enum option_set command);
const char *card_name(__u16 pci_device);
void print_usage(void);

int command_bind(int argc, char **argv);
int command_run(int argc, char **argv);
int command_serve(int argc, char **argv);

#endif
