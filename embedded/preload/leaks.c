// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Under --leaks, tells the daemon of the objects whose end it cannot see:
 * address handles, which stay in the provider, and completion channels, which
 * are destroyed by a close() that looks like the one at exit.
 */
#include <arpa/inet.h>
#include <errno.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <unistd.h>

#include "preload.h"

/* Zero until a channel is tracked. A child destroys none of its parent's. */
static _Atomic pid_t channel_owner;

static bool lists_leaks(void)
{
	return __atomic_load_n(&session.joined, __ATOMIC_ACQUIRE) &&
	       card_client_wants(card_switch_card(session.sw, 0),
				 session.bus.host.id, CARD_LEAKS);
}

/* An empty @name ends the object. */
static void track(__u64 key, unsigned int card, const char *name)
{
	struct message message = { .type = REQUEST_TRACK,
				   .value = key,
				   .size = sizeof(message.tracked),
				   .tracked.card = card };
	const int saved_errno = errno;

	snprintf(message.tracked.name, sizeof(message.tracked.name), "%s",
		 name);
	session_call(&message, -1, NULL);
	errno = saved_errno;
}

void track_address_handle(unsigned int card, const struct ibv_ah *ah,
			  const struct ibv_ah_attr *attr)
{
	char name[TRACKED_NAME_SIZE] = "", gid[INET6_ADDRSTRLEN];

	if (!lists_leaks())
		return;
	if (attr && attr->is_global)
		snprintf(name, sizeof(name), "address handle to GID %s",
			 inet_ntop(AF_INET6, &attr->grh.dgid, gid,
				   sizeof(gid)));
	else if (attr)
		snprintf(name, sizeof(name), "address handle to LID %u",
			 attr->dlid);
	track((uintptr_t)ah, card, name);
}

/* Odd, unlike the address of any handle. */
static __u64 channel_key(const struct stat *status)
{
	return 2 * (__u64)status->st_ino + 1;
}

void track_channel(unsigned int card, int fd)
{
	char name[TRACKED_NAME_SIZE];
	struct stat status;

	if (!lists_leaks() || REAL(fstat)(fd, &status))
		return;
	channel_owner = getpid();
	snprintf(name, sizeof(name), "completion channel with descriptor %d",
		 fd);
	track(channel_key(&status), card, name);
}

EXPORT int close(int fd)
{
	struct stat status;

	if (channel_owner && channel_owner == getpid() &&
	    !REAL(fstat)(fd, &status) &&
	    mark_of(status.st_mode) == MARK_CHANNEL)
		track(channel_key(&status), 0, "");
	return REAL(close)(fd);
}
