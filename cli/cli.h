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
	bool requires_traffic;
	__u64 fewest_bytes;
	struct daemon_config daemon;
};

/* Returns the index of the first operand. Exits on bad input and --help. */
int options_parse(struct options *options, int argc, char **argv,
		  enum option_set command);
/* As --card takes them: one name, or else one for each card. */
#define CHIPS_TEXT_SIZE (CARD_MAX_CARDS * sizeof("connectx"))
void format_chips(const struct fabric_options *options, char *text);
const char *link_name(enum fabric_link link);
void print_usage(void);

/*
 * Forks, and returns in the child. The parent ends as the child does, but fails
 * in place of succeeding if too little has crossed the fabric at @socket.
 */
void require_traffic(int socket, const struct options *options,
		     const char *program);

int command_bind(int argc, char **argv);
int command_run(int argc, char **argv);
int command_serve(int argc, char **argv);

#endif
