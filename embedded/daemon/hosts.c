// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * The network namespaces that share the fabric. Each is a host, for as long as
 * a run or an open file is in it. The first port has the addresses of them all,
 * unless it is on the wire. mad_lock() guards them, as the CM reads them.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "cm/ucma/ucma.h"
#include "embedded.h"
#include "internal.h"
#include "mad/worker.h"

static struct host own = { .netns = &netns_own };
static LIST_HEAD(, host) others;
static struct ib_device *device;
static int changes, ending;
static pthread_t follower;

struct address_list {
	struct ib_gid_attr *entries;
	int count;
};

static bool all_hosts_have(const char *interface)
{
	for (const struct netns *each = &netns_own; each; each = each->next)
		if (!netns_link_named(each, interface))
			return false;
	return true;
}

static void list_address(struct address_list *list, const struct in6_addr *ip,
			 const char *interface)
{
	struct ib_gid_attr *entry = &list->entries[list->count++];

	memcpy(&entry->gid, ip, sizeof(*ip));
	/* libibverbs fails on a name that its caller's namespace lacks. */
	snprintf(entry->interface, sizeof(entry->interface), "%s",
		 all_hosts_have(interface) ? interface : "lo");
}

static void list_family(struct address_list *list, int family)
{
	const struct in6_addr loopback =
		family == AF_INET ? ip_from_ipv4(htonl(INADDR_LOOPBACK)) :
				    in6addr_loopback;

	/* Loopback counts even in a container that has left it down. */
	list_address(list, &loopback, "lo");
	for (const struct netns *each = &netns_own; each; each = each->next)
		for (unsigned int i = 0; i < each->address_count; i++) {
			const struct netns_address *address =
				&each->addresses[i];

			if (ip_family(&address->ip) == family)
				list_address(list, &address->ip,
					     netns_link(each, address->ifindex)
						     ->name);
		}
}

static void give_all_addresses(void)
{
	struct address_list list = {};
	size_t most = 2;

	for (const struct netns *each = &netns_own; each; each = each->next)
		most += each->address_count;
	list.entries = calloc(most, sizeof(*list.entries));
	if (!list.entries)
		return;
	list_family(&list, AF_INET);
	list_family(&list, AF_INET6);
	embedded_set_addresses(device, list.entries, list.count);
	free(list.entries);
}

static void apply(void)
{
	const struct card_caller caller = card_caller;

	/* These commands are not for the caller's trace or fault rules. */
	card_caller = (struct card_caller){};
	if (netdev_interface())
		netdev_follow(device);
	else if (rdma_protocol_roce(device, 1))
		give_all_addresses();
	ucma_follow_hosts();
	card_caller = caller;
}

void hosts_catch_up(void)
{
	if (poll(&(struct pollfd){ changes, POLLIN, 0 }, 1, 0) <= 0)
		return;
	mad_lock();
	if (netns_refresh())
		apply();
	mad_unlock();
}

/* Not the main thread's job, as a firmware command may have to wait. */
static void *follow(void *unused)
{
	struct pollfd fds[] = { { changes, POLLIN, 0 }, { ending, POLLIN, 0 } };

	while (poll(fds, ARRAY_SIZE(fds), -1) < 0 || !fds[1].revents)
		hosts_catch_up();
	return NULL;
}

int hosts_open(void)
{
	changes = netns_start(current_netns(), open_rtnetlink());
	return min(changes, 0);
}

int hosts_start(const struct daemon *daemon)
{
	int error;

	fabric_header(daemon->fabric)->netns = netns_own.inode;
	device = daemon->devices[0];
	mad_lock();
	apply();
	mad_unlock();
	ending = eventfd(0, EFD_CLOEXEC);
	if (ending < 0)
		return -errno;
	error = pthread_create(&follower, NULL, follow, NULL);
	if (error)
		close(ending);
	return -error;
}

void hosts_stop(void)
{
	eventfd_write(ending, 1);
	pthread_join(follower, NULL);
	close(ending);
}

static struct host *add(u64 inode, struct message_fds *given)
{
	struct host *host = calloc(1, sizeof(*host));

	if (!host)
		return NULL;
	host->netns = netns_add(inode, given->count ?
					       given->fds[--given->count] :
					       -ENETUNREACH);
	if (!host->netns) {
		free(host);
		return NULL;
	}
	LIST_INSERT_HEAD(&others, host, link);
	apply();
	return host;
}

struct host *host_enter(struct request *request)
{
	const u64 inode = request->message.extras.netns;
	struct host *host;

	hosts_catch_up();
	if (!inode || inode == netns_own.inode)
		return &own;
	mad_lock();
	LIST_FOREACH(host, &others, link)
		if (host->netns->inode == inode)
			break;
	host = host ?: add(inode, &request->given);
	if (host)
		host->users++;
	mad_unlock();
	return host;
}

/* Our socket keeps a namespace alive, and its interfaces with it. */
void host_leave(struct host *host)
{
	if (!host || host == &own)
		return;
	mad_lock();
	if (!--host->users) {
		LIST_REMOVE(host, link);
		netns_remove(host->netns);
		free(host);
		apply();
	}
	mad_unlock();
}
