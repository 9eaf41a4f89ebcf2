/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The mfhca command. A function that cannot do its job complains and exits. */
#ifndef MFHCA_CLI_CLI_H
#define MFHCA_CLI_CLI_H

#include <stdlib.h>

#include <signal.h>

#include "card/diag/spelling.h"
#include "daemon/daemon.h"

/* As in env(1). */
#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND	127

#define give_up(...) (complain(__VA_ARGS__), exit(EXIT_TROUBLE))

enum command_bit {
	FOR_RUN = 1 << 0,
	FOR_DAEMON = 1 << 1,
	FOR_SERVE = 1 << 2,
	FOR_SHOW = 1 << 3,
	FOR_FAULT = 1 << 4,
	FOR_LINK = 1 << 5,
	FOR_BIND = 1 << 6,
	FOR_HOTPLUG = 1 << 7,
	FOR_SELFTEST = 1 << 8,
};

struct options {
	bool help;
	const char *fabric;
	bool names_fabric;
	const char *server;
	const char *command_log;
	const char *log;
	const char *capture;
	unsigned int debug_flags; /* enum card_debug_flag */
	unsigned int rule_count;
	struct card_rule rules[CARD_RULES];
	__u32 variants[CARD_MAX_CARDS]; /* enum card_variant */
	bool json;
	double interval; /* of --watch, in seconds; or zero */
	bool requires_traffic;
	__u64 fewest_bytes;
	/* The first operand follows --require-traffic, as a value would. */
	bool operand_may_be_size;
	bool private_memory;
	bool stock;
	bool force;
	int gid_index; /* or -1 */
	struct daemon_config daemon;
};

/* options.c. Takes the command's name first, and returns its operands. */
char **options_parse(struct options *options, int argc, char **argv,
		     enum command_bit command);
void print_options(enum command_bit command);

/* values.c */
bool starts_with_chip(const char *list);
void parse_chips(struct options *options, const char *list);
/* As --card takes them: one name, or else one for each card. */
#define CHIPS_TEXT_SIZE (CARD_MAX_CARDS * sizeof("connectx"))
void format_chips(const struct fabric_options *options, char *text);
__u16 parse_count(const char *option, const char *text, unsigned int most);
int parse_gid_index(const char *text);
/*
 * Cuts the port off mfhca1:2, mfhca1/2 as rdma(8) has it, or "card 1 port 2".
 * Returns its number as text, or NULL.
 */
const char *cut_port(char *text);
enum fabric_link parse_link(const char *name);
const char *link_name(enum fabric_link link);
void parse_device_name(struct fabric_options *options, const char *name);
void parse_netdev(struct fabric_options *options, char *text);
bool read_bytes(const char *text, __u64 *bytes);
__u64 parse_bytes(const char *text);
double parse_interval(const char *text);
void parse_rule(struct card_rule *rule, const char *text);
void check_rule_for_guests(const struct card_rule *rule);
int open_log(const char *path);

/* Returns both with a space between. The next call overwrites it. */
char *join_words(const char *first, const char *second);

struct installation {
	char command[PATH_MAX];
	char libraries[PATH_MAX];
};

/* run.c. Complains if it returns false. */
bool find_installation(struct installation *found);

/* relay.c. The caller has blocked @signals. Returns the child's status. */
int relay_signals_until_end(pid_t child, const sigset_t *signals);

/* control.c */
int control_connect(const struct options *options);
void control_call(int socket, struct message *message, struct message_fds *fds);
__u32 add_rule(int socket, const struct card_rule *rule, __u32 run);

/* traffic.c. Judging gives an exit status, for all since @before. */
struct card_totals read_traffic(int socket);
int judge_traffic(int socket, const struct options *options,
		  const char *program, struct card_totals before);

/*
 * parent.c. Forks, and returns in the child. The parent ends as the child does,
 * but fails in place of succeeding if --require-traffic is not met.
 */
void stay_as_parent(int socket, const struct options *options,
		    const char *program, __u32 run);

void flush_output(void);

/* These return the exit status. */
int command_bind(const struct options *options, char **operands);
int command_card(const struct options *options, char **operands);
int command_fault(const struct options *options, char **operands);
int command_link(const struct options *options, char **operands);
int command_run(const struct options *options, char **operands);
int command_selftest(const struct options *options, char **operands);
int command_serve(const struct options *options, char **operands);
int command_show(const struct options *options, char **operands);

#endif
