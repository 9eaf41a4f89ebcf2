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
	FOR_CONTROL = 1 << 3, /* the commands for cards that are running */
	FOR_SHOW = 1 << 4,
};

struct options {
	const char *fabric;
	bool names_fabric;
	const char *server;
	const char *command_log;
	const char *log;
	unsigned int wishes; /* enum card_wish */
	unsigned int rule_count;
	struct card_rule rules[CARD_RULES];
	bool json;
	double interval; /* of --watch, in seconds; or zero */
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
/* Returns the descriptor of --log, or -1 without it. Exits on failure. */
int open_log(const struct options *options);

/*
 * Forks, and returns in the child. The parent ends as the child does, but fails
 * in place of succeeding if too little has crossed the fabric at @socket.
 */
void require_traffic(int socket, const struct options *options,
		     const char *program);

/* control.c. On failure these complain and exit. */
int control_connect(const struct options *options);
void control_call(int socket, struct message *message, struct message_fds *fds);
void parse_rule(struct card_rule *rule, const char *text);
__u32 add_rule(int socket, const struct card_rule *rule, __u32 run);

int command_fault(int argc, char **argv);
int command_link(int argc, char **argv);
int command_bind(int argc, char **argv);
int command_run(int argc, char **argv);
int command_serve(int argc, char **argv);
int command_show(int argc, char **argv);

#endif
