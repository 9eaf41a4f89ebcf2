// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* --netdev: the first port follows a network interface, and is on its wire. */
#include <stdio.h>
#include <unistd.h>

#include "embedded.h"
#include "internal.h"
#include "wire/wire.h"

/* As many as a GID table has room for. */
#define MOST_ADDRESSES 63
#define PORT_PAUSE_MS  20

/* An address of the interface that is to be on the wire. */
struct binding {
	struct in6_addr ip;
	unsigned int ifindex;
	int error; /* of binding it, or zero */
};

static struct {
	bool is_in_use, is_started;
	/* With an address, this is where it was seen last. */
	char interface[IF_NAMESIZE];
	bool has_address, has_scope;
	struct in6_addr address;

	struct binding bindings[MOST_ADDRESSES];
	int count;
} netdev;

const char *netdev_interface(void)
{
	return netdev.is_in_use ? netdev.interface : NULL;
}

bool netdev_read_address(const char *text, struct in6_addr *ip)
{
	char plain[NETDEV_SIZE];
	in_addr_t ipv4;

	snprintf(plain, sizeof(plain), "%.*s", (int)strcspn(text, "%"), text);
	if (inet_pton(AF_INET, plain, &ipv4) != 1)
		return inet_pton(AF_INET6, plain, ip) == 1;
	*ip = ip_from_ipv4(ipv4);
	return true;
}

/* The given address, if it is there. All of 127/8 goes with 127.0.0.1. */
static const struct netns_address *find_given_address(void)
{
	const struct in6_addr loopback = ip_from_ipv4(htonl(INADDR_LOOPBACK));
	const struct netns_link *scope =
		netns_link_named(&netns_own, netdev.interface);
	const struct in6_addr *ip = &netdev.address;

	if (netdev.has_scope && !scope)
		return NULL;
	if (ip_family(ip) == AF_INET && ip_is_loopback(ip))
		ip = &loopback;
	return netns_address(&netns_own, ip,
			     netdev.has_scope ? scope->ifindex : 0);
}

static const struct netns_link *find_link(void)
{
	const struct netns_address *given =
		netdev.has_address ? find_given_address() : NULL;
	const struct netns_link *link =
		given ? netns_link(&netns_own, given->ifindex) :
			netns_link_named(&netns_own, netdev.interface);

	if (link)
		memcpy(netdev.interface, link->name, sizeof(link->name));
	return link;
}

/* What the port is to have GIDs for, with IPv4 first. Returns how many. */
static int list_addresses(const struct netns_link *link,
			  struct netns_address list[MOST_ADDRESSES])
{
	const struct netns_address *given =
		netdev.has_address ? find_given_address() : NULL;
	int count = 0;

	if (given) {
		list[count] = *given;
		list[count++].ip = netdev.address;
	}
	/* The kernel lists IPv4 first. */
	for (unsigned int i = 0; link && i < netns_own.address_count; i++) {
		const struct netns_address *each = &netns_own.addresses[i];

		if (each->ifindex == link->ifindex && each != given &&
		    count < MOST_ADDRESSES &&
		    (!netdev.has_address || IN6_IS_ADDR_LINKLOCAL(&each->ip)))
			list[count++] = *each;
	}
	return count;
}

bool netdev_choose(const char *text)
{
	struct netns_address list[MOST_ADDRESSES];
	const char *scope = strchr(text, '%');
	const struct netns_link *link;

	netdev.is_in_use = true;
	netdev.has_address = netdev_read_address(text, &netdev.address);
	netdev.has_scope = netdev.has_address && scope;
	if (netdev.has_scope || !netdev.has_address)
		snprintf(netdev.interface, sizeof(netdev.interface), "%s",
			 netdev.has_scope ? scope + 1 : text);
	link = find_link();

	if (netns_own.socket < 0)
		complain("--netdev %s: cannot read the network interfaces: %s",
			 text, strerror(-netns_own.socket));
	else if (netdev.has_address && !find_given_address())
		complain(
			"--netdev %s: no interface has that address; see 'ip address'",
			text);
	else if (!link)
		complain(
			"--netdev %s: there is no such interface; see 'ip link'",
			text);
	else if (!list_addresses(link, list))
		complain(
			"--netdev %s: the interface has no IP address; see 'ip address'",
			text);
	else
		return true;
	return false;
}

static bool is_for_the_wire(const struct netns_address *address)
{
	return !netdev.has_address ||
	       IN6_ARE_ADDR_EQUAL(&address->ip, &netdev.address);
}

static bool binds(const struct binding *binding,
		  const struct netns_address *address)
{
	return IN6_ARE_ADDR_EQUAL(&binding->ip, &address->ip) &&
	       binding->ifindex == address->ifindex;
}

static void unbind_all_but(const struct netns_address *list, int count)
{
	int kept = 0;

	for (int i = 0; i < netdev.count; i++) {
		const struct binding *binding = &netdev.bindings[i];
		bool stays = false;

		for (int j = 0; j < count; j++)
			stays |= binds(binding, &list[j]);
		if (stays)
			netdev.bindings[kept++] = *binding;
		else if (!binding->error)
			wire_remove_address(&binding->ip);
	}
	netdev.count = kept;
}

static void describe_failure(const struct binding *binding,
			     char line[CARD_LINE_SIZE])
{
	if (binding->error == -EADDRINUSE)
		snprintf(
			line, CARD_LINE_SIZE,
			"UDP port 4791 of %s is taken, by %s: %s",
			IP_TEXT(&binding->ip),
			"another fabric or by the rdma_rxe module",
			"join that fabric with its --fabric name, give --netdev another address, or 'rmmod rdma_rxe'");
	else
		snprintf(line, CARD_LINE_SIZE,
			 "cannot bind UDP port 4791 of %s: %s",
			 IP_TEXT(&binding->ip), strerror(-binding->error));
}

/* One that has failed is tried again at each change, but told of only once. */
static bool bind_address(const struct netns_address *address)
{
	struct binding *binding = netdev.bindings;
	char line[CARD_LINE_SIZE];
	bool is_new;

	while (binding < netdev.bindings + netdev.count &&
	       !binds(binding, address))
		binding++;
	is_new = binding == netdev.bindings + netdev.count;
	if (is_new)
		netdev.bindings[netdev.count++] =
			(struct binding){ address->ip, address->ifindex, 0 };
	if (is_new || binding->error)
		binding->error =
			wire_add_address(&address->ip, address->ifindex);
	if (is_new && binding->error) {
		describe_failure(binding, line);
		announce(line);
	}
	return !binding->error;
}

void netdev_follow(struct ib_device *device)
{
	struct netns_address list[MOST_ADDRESSES];
	struct ib_gid_attr gids[MOST_ADDRESSES] = {};
	const struct netns_link *link = find_link();
	int count = list_addresses(link, list), used = 0;

	if (!netdev.is_started)
		return;
	unbind_all_but(list, count);
	for (int i = 0; i < count; i++) {
		bool is_bound = is_for_the_wire(&list[i]) &&
				bind_address(&list[i]);

		/* Traffic for an address that another has must go there. */
		if (!is_bound && is_for_the_wire(&list[i]))
			continue;
		memcpy(&gids[used].gid, &list[i].ip, sizeof(list[i].ip));
		memcpy(gids[used].interface, netdev.interface, IF_NAMESIZE);
		gids[used++].ifindex = is_bound ? list[i].ifindex : 0;
	}
	embedded_set_netdev(device, link ? link->mtu : 0,
			    link && link->has_carrier);
	embedded_set_addresses(device, gids, used);
}

static const struct binding *first_failure(void)
{
	for (int i = 0; i < netdev.count; i++)
		if (netdev.bindings[i].error)
			return &netdev.bindings[i];
	return NULL;
}

bool netdev_start(const struct daemon *daemon, int patience_ms)
{
	int err = wire_start(daemon->fabric, announce);
	const struct binding *failure;
	char line[CARD_LINE_SIZE];

	if (err) {
		complain(
			"--netdev %s: %s", daemon->config->options.netdev,
			err == -ELIBACC ?
				"cannot load libdeflate.so.0, which computes the packets' CRC; install libdeflate" :
				strerror(-err));
		return false;
	}
	netdev.is_started = true;
	for (;; patience_ms -= PORT_PAUSE_MS) {
		netdev_follow(daemon->devices[0]);
		failure = first_failure();
		if (!failure)
			return true;
		if (failure->error != -EADDRINUSE || patience_ms <= 0)
			break;
		usleep(PORT_PAUSE_MS * 1000);
	}
	describe_failure(failure, line);
	complain("--netdev %s: %s", daemon->config->options.netdev, line);
	netdev_stop();
	return false;
}

void netdev_stop(void)
{
	if (!netdev.is_started)
		return;
	netdev.is_started = false;
	unbind_all_but(NULL, 0);
	wire_stop();
}
