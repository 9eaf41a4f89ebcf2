// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* mfhca show: fetches the cards' census, and prints it or its tables. */
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "cli.h"
#include "table.h"

#define CLEAR_SCREEN "\033[H\033[J"

#define TRAFFIC                                            \
	{ "SENT", "sent_bytes", BYTES },                   \
		{ "RECEIVED", "received_bytes", BYTES },   \
		{ "SENT/S", "sent_per_second", BYTES },    \
	{                                                  \
		"RECEIVED/S", "received_per_second", BYTES \
	}

static const struct section {
	const char *key;
	struct column columns[TABLE_COLUMNS];
} card_sections[] = {
	{ "ports", {
		{ "PORT", "port", PLAIN },
		{ "STATE", "state", PLAIN },
		{ "LINK", "link", PLAIN },
		{ "LID", "lid", PLAIN },
		{ "PACKETS-OUT", "sent_packets", PLAIN },
		{ "PACKETS-IN", "received_packets", PLAIN },
		{ "BAD-PKEYS", "pkey_violations", PLAIN },
		{ "BAD-QKEYS", "qkey_violations", PLAIN },
		TRAFFIC,
	} },
	{ "errors", {
		{ "ERROR", "error", PLAIN },
		{ "AS-REQUESTER", "as_requester", PLAIN },
		{ "AS-RESPONDER", "as_responder", PLAIN },
	} },
	{ "wire", {
		{ "WIRE", "counter", PLAIN },
		{ "COUNT", "count", PLAIN },
	} },
	{ "drops", {
		{ "DROPPED", "cause", PLAIN },
		{ "PACKETS", "count", PLAIN },
	} },
	{ "icm", {
		{ "ICM", "table", PLAIN },
		{ "MAPPED", "mapped_bytes", BYTES },
	} },
	{},
}, owner_sections[] = {
	{ "contexts", {
		{ "CONTEXT", "ctxn", PLAIN },
		{ "CARD", "card", PLAIN },
		{ "DEVICE", "device", PLAIN },
	} },
	{ "pds", {
		{ "PD", "pd", PLAIN },
		{ "CARD", "card", PLAIN },
		{ "CONTEXT", "context", PLAIN },
		{ "USERS", "users", PLAIN },
	} },
	{ "qps", {
		{ "QP", "qpn", HEX },
		{ "CARD", "card", PLAIN },
		{ "PORT", "port", PLAIN },
		{ "TYPE", "type", PLAIN },
		{ "STATE", "state", PLAIN },
		{ "PEER-LID", "peer_lid", PLAIN },
		{ "PEER-GID", "peer_gid", PLAIN },
		{ "PEER-QP", "peer_qpn", HEX },
		{ "SENDS", "sends", PLAIN },
		{ "OF", "send_slots", PLAIN },
		{ "RECEIVES", "receives", PLAIN },
		{ "OF", "receive_slots", PLAIN },
		{ "SRQ", "srq", HEX },
		{ "LAST-ERROR", "last_error", PLAIN },
		TRAFFIC,
	} },
	{ "cqs", {
		{ "CQ", "cqn", HEX },
		{ "CARD", "card", PLAIN },
		{ "UNPOLLED", "completions", PLAIN },
		{ "OF", "capacity", PLAIN },
		{ "ARMED", "armed", PLAIN },
		{ "BROKEN", "broken", PLAIN },
	} },
	{ "srqs", {
		{ "SRQ", "srqn", HEX },
		{ "CARD", "card", PLAIN },
		{ "PD", "pd", PLAIN },
		{ "RECEIVES", "receives", PLAIN },
		{ "OF", "slots", PLAIN },
		{ "LIMIT", "limit", PLAIN },
		{ "QPS", "qp_count", PLAIN },
		{ "XRC", "xrc", PLAIN },
	} },
	{ "mrs", {
		{ "KEY", "key", HEX },
		{ "CARD", "card", PLAIN },
		{ "PD", "pd", PLAIN },
		{ "KIND", "kind", PLAIN },
		{ "VALID", "valid", PLAIN },
		{ "ADDRESS", "address", PLAIN },
		{ "LENGTH", "length", PLAIN },
		{ "ACCESS", "access", PLAIN },
	} },
	{ "cm_ids", {
		{ "CM-ID", "id", PLAIN },
		{ "SPACE", "port_space", PLAIN },
		{ "STATE", "state", PLAIN },
		{ "LOCAL", "local", PLAIN },
		{ "PEER", "peer", PLAIN },
		{ "DEVICE", "device", PLAIN },
		{ "PORT", "port", PLAIN },
		{ "QP", "qpn", HEX },
		{ "PEER-QP", "peer_qpn", HEX },
		{ "UNREAD-EVENTS", "events", PLAIN },
	} },
	{},
};

static json_int_t number_in(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

static const char *text_in(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

static void print_sections(const json_t *parent, const struct section *section)
{
	for (; section->key; section++)
		print_table(json_object_get(parent, section->key),
			    section->columns);
}

static void print_owner(const json_t *owner)
{
	if (json_is_integer(json_object_get(owner, "uar")))
		printf("UAR %lld of card %lld\n", number_in(owner, "uar"),
		       number_in(owner, "card"));
	else if (json_object_get(owner, "uar"))
		printf("Other objects of card %lld\n",
		       number_in(owner, "card"));
	else if (number_in(owner, "pid"))
		printf("Process %lld: %s\n", number_in(owner, "pid"),
		       text_in(owner, "name") ?: "(name unknown)");
	else
		puts(number_in(owner, "client") ? "A process that has ended" :
						  "The driver");
	print_sections(owner, owner_sections);
}

static void print_tables(const json_t *dump)
{
	json_t *item;
	size_t i;

	json_array_foreach(json_object_get(dump, "cards"), i, item) {
		printf("Card %lld: %s%s\n", number_in(item, "card"),
		       text_in(item, "chip"),
		       json_is_true(json_object_get(item, "removed")) ?
			       ", removed" :
		       json_is_true(json_object_get(item, "running")) ?
			       "" :
			       ", with no driver");
		print_sections(item, card_sections);
	}
	json_array_foreach(json_object_get(dump, "owners"), i, item)
		print_owner(item);
}

/* The ports and QPs of one census, by names that they have in the next too. */
struct sample {
	json_t *counters;
	double seconds;
};

static void add_rate(json_t *row, const json_t *before, const char *counter,
		     const char *rate, double seconds)
{
	json_int_t bytes = number_in(row, counter) - number_in(before, counter);

	/* A QP that has been reset counts anew. */
	json_object_set_new(
		row, rate,
		json_integer((bytes < 0 ? number_in(row, counter) : bytes) /
			     seconds));
}

static void sample_rows(struct sample *now, const struct sample *last,
			const json_t *parent, const char *list,
			const char *number)
{
	char key[64];
	json_t *row;
	size_t i;

	json_array_foreach(json_object_get(parent, list), i, row) {
		const json_t *before;

		sprintf(key, "%s %lld %lld", list,
			number_in(json_object_get(row, "card") ? row : parent,
				  "card"),
			number_in(row, number));
		json_object_set(now->counters, key, row);
		if (!last->counters)
			continue;
		before = json_object_get(last->counters, key);
		add_rate(row, before, "sent_bytes", "sent_per_second",
			 now->seconds - last->seconds);
		add_rate(row, before, "received_bytes", "received_per_second",
			 now->seconds - last->seconds);
	}
}

/* Gives the rates since @last, if there was one, and makes this the last. */
static void add_rates(json_t *dump, struct sample *last)
{
	struct sample now = {
		json_object(), json_real_value(json_object_get(dump, "seconds"))
	};
	json_t *item;
	size_t i;

	json_array_foreach(json_object_get(dump, "cards"), i, item)
		sample_rows(&now, last, item, "ports", "port");
	json_array_foreach(json_object_get(dump, "owners"), i, item)
		sample_rows(&now, last, item, "qps", "qpn");
	json_decref(last->counters);
	*last = now;
}

static json_t *fetch(const struct options *options)
{
	int socket = control_connect(options);
	struct message_fds fds = {};
	json_t *dump = NULL;
	FILE *file;

	control_call(socket, &(struct message){ .type = REQUEST_SHOW }, &fds);
	close(socket);
	file = fds.count ? fdopen(fds.fds[0], "r") : NULL;
	if (file) {
		dump = json_loadf(file, 0, NULL);
		fclose(file);
	}
	if (dump)
		return dump;
	give_up("cannot read what the cards hold");
}

static void print(const json_t *dump, const struct options *options)
{
	if (options->json) {
		json_dumpf(dump, stdout,
			   options->interval ? JSON_COMPACT : JSON_INDENT(2));
		putchar('\n');
	} else {
		if (options->interval && isatty(STDOUT_FILENO))
			fputs(CLEAR_SCREEN, stdout);
		print_tables(dump);
	}
	flush_output();
}

int command_show(const struct options *options, char **operands)
{
	struct sample last = {};

	for (;;) {
		json_t *dump = fetch(options);

		if (options->interval)
			add_rates(dump, &last);
		print(dump, options);
		json_decref(dump);
		if (!options->interval)
			return EXIT_SUCCESS;
		usleep(options->interval * 1e6);
	}
}
