// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The values that options take. */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "card/card.h"
#include "cli.h"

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
	give_up("unknown card '%.*s': the choices are connectx, arbel and tavor",
		length, name);
}

/* One chip is that of every card. A list also says how many there are. */
void parse_chips(struct fabric_options *options, const char *list)
{
	unsigned int count = 0;

	for (const char *name = list, *end;; name = end + 1) {
		end = strchrnul(name, ',');
		if (count == CARD_MAX_CARDS)
			give_up("--card lists more than %d cards",
				CARD_MAX_CARDS);
		options->pci_devices[count++] = parse_chip(name, end - name);
		if (!*end)
			break;
	}
	if (count == 1) {
		while (count < CARD_MAX_CARDS)
			options->pci_devices[count++] = options->pci_devices[0];
	} else if (options->cards && options->cards != count) {
		give_up("--card lists %u cards, but --cards says %u", count,
			options->cards);
	} else {
		options->cards = count;
	}
}

const char *link_name(enum fabric_link link)
{
	return link == LINK_ETHERNET ? "ethernet" : "infiniband";
}

enum fabric_link parse_link(const char *name)
{
	for (enum fabric_link link = LINK_INFINIBAND; link <= LINK_ETHERNET;
	     link++)
		if (!strcasecmp(name, link_name(link)))
			return link;
	give_up("unknown link '%s': the choices are infiniband and ethernet",
		name);
}

__u64 parse_bytes(const char *text)
{
	unsigned long long bytes;
	char *end;

	errno = 0;
	bytes = strtoull(text, &end, 10);
	if (!isdigit((unsigned char)*text) || *end || errno)
		give_up("--require-traffic takes a number of bytes, not '%s'",
			text);
	return bytes;
}

__u16 parse_count(const char *option, const char *text, int most)
{
	char *end;
	long count = strtol(text, &end, 10);

	if (*end || count < 1 || count > most)
		give_up("%s takes a number from 1 to %d, not '%s'", option,
			most, text);
	return count;
}

void parse_device_name(struct fabric_options *options, const char *name)
{
	const int longest = sizeof(options->name) - 1;

	if (!name_is_plain(name, longest))
		give_up("bad device name '%s': " PLAIN_NAME_RULE, name,
			longest);
	snprintf(options->name, sizeof(options->name), "%s", name);
}

double parse_interval(const char *text)
{
	char *end;
	double seconds = strtod(text, &end);

	if (!*end && seconds >= 0.01 && seconds <= 3600)
		return seconds;
	give_up("--watch takes seconds from 0.01 to 3600, not '%s'", text);
}

void parse_rule(struct card_rule *rule, const char *text)
{
	char complaint[CARD_LINE_SIZE];

	if (!card_rule_parse(rule, text, complaint))
		give_up("bad fault rule: %s", complaint);
}

int open_log(const char *path)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC,
		      0666);

	if (fd < 0)
		give_up("cannot write %s: %s", path, strerror(errno));
	return fd;
}
