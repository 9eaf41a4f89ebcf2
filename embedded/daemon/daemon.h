/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* A fabric's daemon: it drives the cards and serves the slow path. */
#ifndef MFHCA_EMBEDDED_DAEMON_DAEMON_H
#define MFHCA_EMBEDDED_DAEMON_DAEMON_H

#include <limits.h>
#include <netinet/in.h>

#include "protocol.h"

struct ib_device;

/* Where a fabric lives. */
struct fabric_place {
	const char *name;
	char runtime[PATH_MAX];
	char directory[PATH_MAX];
};

/* The status for mfhca's own failures. As in env(1), the rest are a program's.
 */
#define EXIT_TROUBLE 125

/* Prints one line that starts with the command's name. */
void complain(const char *format, ...) __attribute__((format(printf, 1, 2)));

#define PLAIN_NAME_RULE \
	"use up to %d letters, digits, dots, dashes and underscores, with a letter or digit first"
bool name_is_plain(const char *name, size_t longest);

/* Makes the user's runtime directory if need be. Complains on failure. */
bool place_find(struct fabric_place *place, const char *name);
/*
 * A fabric on the wire belongs to its network namespace, and so has a directory
 * of its own. The first moves @place there or back; the second if one runs
 * there.
 */
void place_set_wired(struct fabric_place *place, bool is_wired);
bool place_prefer_wired(struct fabric_place *place);

/* Reads --netdev's ADDRESS[%INTERFACE], and maps IPv4 into IPv6. */
bool netdev_read_address(const char *text, struct in6_addr *ip);

struct daemon_config {
	struct fabric_options options;
	/* Have the cards check every rule, and look for leaks at the end. */
	bool strict;
	/* Return once it is ready, and leave soon after the last client. */
	bool background;
	int capture; /* a file for it, or -1 */
};

/* Turns a request into its reply. Returns 0 or a negative errno. */
int control_answer(struct card_switch *sw, struct message *message);
/*
 * Returns a file of JSON or a negative errno. A fabric has CARD_MAX_CARDS
 * @devices, the unused ones NULL. `mfhca serve` has no @header and no @devices.
 */
int show_answer(struct card_switch *sw, const struct bus_header *header,
		struct ib_device *const *devices);
/* Removes all fault rules, and brings every link up. */
void control_reset(struct card_switch *sw);

/* Returns a descriptor that becomes readable when a server is told to end. */
int take_ending_signals(void);
void options_fill_defaults(struct fabric_options *options);
/* Returns the exit status. */
int daemon_run(const struct fabric_place *place,
	       const struct daemon_config *config);

#endif
