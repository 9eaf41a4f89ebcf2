// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The values that options take. */
#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <net/if.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include <mfhca/hw/regs.h>

#include "card/card.h"
#include "card/variant.h"
#include "cli.h"

/* By model, product, Linux's driver, part number and PCI id. */
static const struct card_name chip_names[] = {
	{ "connectx", MFHCA_PCI_CONNECTX },
	{ "connectx3", MFHCA_PCI_CONNECTX },
	{ "cx3", MFHCA_PCI_CONNECTX },
	{ "mlx4", MFHCA_PCI_CONNECTX },
	{ "mlx4_core", MFHCA_PCI_CONNECTX },
	{ "mlx4_ib", MFHCA_PCI_CONNECTX },
	{ "mt27500", MFHCA_PCI_CONNECTX },
	{ "mt4099", MFHCA_PCI_CONNECTX },
	{ "15b3:1003", MFHCA_PCI_CONNECTX },
	{ "arbel", MFHCA_PCI_ARBEL },
	{ "infinihost3", MFHCA_PCI_ARBEL },
	{ "infinihost_iii", MFHCA_PCI_ARBEL },
	{ "infinihost_iii_ex", MFHCA_PCI_ARBEL },
	{ "mt25208", MFHCA_PCI_ARBEL },
	{ "mt25218", MFHCA_PCI_ARBEL },
	{ "15b3:6282", MFHCA_PCI_ARBEL },
	{ "tavor", MFHCA_PCI_TAVOR },
	{ "mt23108", MFHCA_PCI_TAVOR },
	{ "15b3:5a44", MFHCA_PCI_TAVOR },
	/* These stand for both of the older chips. */
	{ "infinihost", 0 },
	{ "mthca", 0 },
	{ "ib_mthca", 0 },
	{},
};

static const struct card_name link_names[] = {
	{ "infiniband", LINK_INFINIBAND },
	{ "ib", LINK_INFINIBAND },
	{ "ethernet", LINK_ETHERNET },
	{ "eth", LINK_ETHERNET },
	{ "roce", LINK_ETHERNET },
	{ "rocev1", LINK_ETHERNET },
	{ "rocev2", LINK_ETHERNET },
	{ "roce2", LINK_ETHERNET },
	{ "soft-roce", LINK_ETHERNET },
	{ "rxe", LINK_ETHERNET },
	{},
};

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

static const struct card_name *find_first_chip(const char *list)
{
	char word[CHIPS_TEXT_SIZE];

	snprintf(word, sizeof(word), "%.*s", (int)strcspn(list, ",+"), list);
	return find_name(chip_names, word);
}

bool starts_with_chip(const char *list)
{
	return find_first_chip(list);
}

static __u16 parse_first_chip(const char *list)
{
	const struct card_name *chip = find_first_chip(list);
	const int length = strcspn(list, ",+");

	if (!chip)
		give_up("unknown card '%.*s': the choices are connectx, arbel and tavor",
			length, list);
	if (!chip->value)
		give_up("the card '%.*s' could be arbel or tavor; name one",
			length, list);
	return chip->value;
}

static __u32 parse_first_variants(const char *list, __u16 pci_device)
{
	char names[CARD_LINE_SIZE], complaint[CARD_LINE_SIZE];
	__u32 variants;

	list += strcspn(list, ",+");
	snprintf(names, sizeof(names), "%.*s", (int)strcspn(list, ","), list);
	if (!card_parse_variants(names, pci_device, &variants, complaint))
		give_up("%s", complaint);
	return variants;
}

/* One chip is that of every card. A list also says how many there are. */
void parse_chips(struct options *options, const char *list)
{
	struct fabric_options *fabric = &options->daemon.options;
	unsigned int count = 0;

	list += strspn(list, SPACES ",");
	do {
		if (count == CARD_MAX_CARDS)
			give_up("--card lists more than %d cards",
				CARD_MAX_CARDS);
		fabric->pci_devices[count] = parse_first_chip(list);
		options->variants[count] =
			parse_first_variants(list, fabric->pci_devices[count]);
		count++;
		list += strcspn(list, ",");
		list += strspn(list, SPACES ",");
	} while (*list);
	if (count == 1) {
		for (; count < CARD_MAX_CARDS; count++) {
			fabric->pci_devices[count] = fabric->pci_devices[0];
			options->variants[count] = options->variants[0];
		}
	} else if (fabric->cards && fabric->cards != count) {
		give_up("--card lists %u cards, but --cards says %u", count,
			fabric->cards);
	} else {
		fabric->cards = count;
	}
}

const char *link_name(enum fabric_link link)
{
	return name_of(link_names, link);
}

enum fabric_link parse_link(const char *name)
{
	const struct card_name *link = find_name(link_names, name);

	if (!link)
		give_up("unknown link '%s': the choices are infiniband and ethernet",
			name);
	return link->value;
}

/* As in dd(1), K and KiB are 1024 bytes and kB is 1000. Zero if unknown. */
static __u64 size_of_unit(const char *unit)
{
	static const char letters[] = "KMGT";
	const char *letter;
	__u64 size = 1, base;

	if (!*unit || is_word(unit, "B") || is_word(unit, "byte") ||
	    is_word(unit, "bytes"))
		return 1;
	letter = strchr(letters, toupper((unsigned char)*unit++));
	if (is_word(unit, "") || is_word(unit, "i") || is_word(unit, "iB"))
		base = 1024;
	else if (is_word(unit, "B"))
		base = 1000;
	else
		return 0;
	for (const char *each = letters; letter && each <= letter; each++)
		size *= base;
	return size > 1 ? size : 0;
}

/* Takes the marks out of 1,000,000 and 1_000_000. */
static void ungroup(char *text)
{
	const char *digits = "0123456789";
	char *mark = text + strspn(text, digits);

	while (mark > text && strspn(mark, ",_' ") == 1 &&
	       strspn(mark + 1, digits) == 3) {
		memmove(mark, mark + 1, strlen(mark));
		mark += 3;
	}
}

bool read_bytes(const char *text, __u64 *bytes)
{
	char copy[64], *number, *end;
	long double size;
	__u64 unit;

	if (snprintf(copy, sizeof(copy), "%s", text) >= (int)sizeof(copy))
		return false;
	number = trim(copy);
	ungroup(number);
	size = strtold(number, &end);
	unit = size_of_unit(trim(end));
	*end = '\0';
	/* Elsewhere 1.000 is a thousand, and 1,500M is one and a half. */
	if (unit == 1 ? strchr(text, '.') && !strpbrk(number, "eE") :
			!!strchr(text, ','))
		return false;
	size *= unit;
	if (end == number || !unit || !(size >= 0 && size <= (__u64)-1))
		return false;
	*bytes = size;
	return true;
}

__u64 parse_bytes(const char *text)
{
	__u64 bytes;

	if (!read_bytes(text, &bytes))
		give_up("--require-traffic takes whole bytes, or a size such as 64K or 1.5M, not '%s'",
			text);
	return bytes;
}

__u16 parse_count(const char *option, const char *text, unsigned int most)
{
	__u32 count;

	if (!read_integer(text, &count) || count < 1 || count > most)
		give_up("%s takes a number from 1 to %u, not '%s'", option,
			most, text);
	return count;
}

int parse_gid_index(const char *text)
{
	__u32 index;

	if (!read_integer(text, &index) || index > UINT8_MAX)
		give_up("--gid-index takes a number from 0 to %d, not '%s'",
			UINT8_MAX, text);
	return index;
}

const char *cut_port(char *text)
{
	char *port = strpbrk(text, ":/");

	if (!port)
		port = strcasestr(text, " port");
	if (!port && !after_word(text, "card "))
		port = strchr(text, ' ');
	if (!port)
		return NULL;
	*port++ = '\0';
	return after_word(port, "port") ?: port;
}

void parse_device_name(struct fabric_options *options, const char *name)
{
	const int longest = sizeof(options->name) - 1;

	if (!name_is_plain(name, longest))
		give_up("bad device name '%s': " PLAIN_NAME_RULE, name,
			longest);
	snprintf(options->name, sizeof(options->name), "%s", name);
}

/* Takes another name of the interface too, or its name in another case. */
static bool find_interface(const char *given, char name[IF_NAMESIZE])
{
	unsigned int index = if_nametoindex(given);
	struct if_nameindex *all = index ? NULL : if_nameindex();

	for (struct if_nameindex *each = all; each && each->if_index; each++)
		if (!strcasecmp(each->if_name, given))
			index = each->if_index;
	if (all)
		if_freenameindex(all);
	return index && if_indextoname(index, name);
}

/* As ip(8) and URLs show them: eth0@if7, 192.0.2.1/24 and [fe80::1%eth0]. */
void parse_netdev(struct fabric_options *options, char *text)
{
	char plain[NETDEV_SIZE], interface[IF_NAMESIZE];
	const char *start = text + (*text == '['), *scope;
	struct in6_addr ip;
	bool is_ipv4;

	if (find_interface(text, options->netdev))
		return;
	snprintf(plain, sizeof(plain), "%.*s", (int)strcspn(start, "@/]"),
		 start);
	if (!netdev_read_address(plain, &ip)) {
		if (!find_interface(plain, options->netdev))
			give_up("--netdev '%s' is neither an interface nor an IP address; see 'ip address'",
				text);
		return;
	}
	is_ipv4 = IN6_IS_ADDR_V4MAPPED(&ip);
	inet_ntop(is_ipv4 ? AF_INET : AF_INET6, &ip.s6_addr32[is_ipv4 ? 3 : 0],
		  options->netdev, INET6_ADDRSTRLEN);
	scope = strchr(plain, '%');
	if (scope && !find_interface(scope + 1, interface))
		give_up("--netdev '%s' names no interface after its %%; see 'ip link'",
			text);
	if (scope)
		sprintf(strchr(options->netdev, '\0'), "%%%s", interface);
}

double parse_interval(const char *text)
{
	double time;

	if (read_microseconds(text, 1e6, &time) && time >= 1e4 &&
	    time <= 3600e6)
		return time / 1e6;
	give_up("--watch takes seconds from 0.01 to 3600, or a time such as 500ms, not '%s'",
		text);
}

void parse_rule(struct card_rule *rule, const char *text)
{
	char complaint[CARD_LINE_SIZE];

	if (!card_rule_parse(rule, text, complaint))
		give_up("bad fault rule: %s", complaint);
}

void check_rule_for_guests(const struct card_rule *rule)
{
	if (card_rule_needs_fabric(rule))
		give_up("rules for verbs and connections need 'mfhca run'; a guest's card sees only requests and commands");
}

char *join_words(const char *first, const char *second)
{
	static char joined[CARD_LINE_SIZE];
	char copy[sizeof(joined)];

	if (snprintf(copy, sizeof(copy), "%s %s", first, second) >=
	    (int)sizeof(copy))
		give_up("'%.40s...' is too long", copy);
	return memcpy(joined, copy, sizeof(copy));
}

int open_log(const char *path)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC,
		      0666);

	if (fd < 0)
		give_up("cannot write %s: %s", path, strerror(errno));
	return fd;
}
