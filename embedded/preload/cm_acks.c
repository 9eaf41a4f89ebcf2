// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Explains a destroy or a migration that waits for an event to be acknowledged.
 * librdmacm counts those in private, so the hooks keep a list of their own.
 */
#include <stdlib.h>
#include <sys/queue.h>
#include <time.h>

#include "cm_library.h"

/* Another thread that is about to acknowledge an event takes less. */
#define LONG_WAIT_SECONDS 2
#define LOOKS_A_SECOND	  1000
#define NS_A_SECOND	  1000000000ULL

struct held_event {
	LIST_ENTRY(held_event) link;
	const struct rdmacm_event *event;
	const struct rdmacm_id *id; /* that has to outlast it */
	int type;
};

/* Under hold_forks(). The newest comes first, as that is the next to go. */
static LIST_HEAD(, held_event) held;

EXPORT int rdma_get_cm_event(void *channel, struct rdmacm_event **event)
{
	const int result = LIBRDMACM(rdma_get_cm_event, channel, event);
	struct held_event *entry;

	if (result)
		return result;
	hold_interruptions();
	entry = malloc(sizeof(*entry));
	if (entry) {
		entry->event = *event;
		entry->id = (*event)->listen_id ?: (*event)->id;
		entry->type = (*event)->type;
		hold_forks();
		LIST_INSERT_HEAD(&held, entry, link);
		allow_forks();
	}
	allow_interruptions();
	return 0;
}

EXPORT int rdma_ack_cm_event(struct rdmacm_event *event)
{
	struct held_event *entry;

	if (!event)
		explain_cm_call("rdma_ack_cm_event: the event is NULL");
	hold_forks();
	LIST_FOREACH(entry, &held, link)
		if (entry->event == event) {
			LIST_REMOVE(entry, link);
			break;
		}
	allow_forks();
	free(entry);
	return LIBRDMACM(rdma_ack_cm_event, event);
}

/* Returns its type, or -1. The library acknowledges id->event by itself. */
static int find_held_event(const struct rdmacm_id *id)
{
	const struct held_event *entry;
	int type = -1;

	hold_forks();
	LIST_FOREACH(entry, &held, link)
		if (entry->id == id && entry->event != id->event)
			type = entry->type;
	allow_forks();
	return type;
}

static const char *event_name(int type)
{
	static void *_Atomic known;
	const char *(*name_of)(int type) =
		find_in_librdmacm(&known, "rdma_event_str", NULL);

	return name_of ? name_of(type) : "";
}

/* The library would wait for the same, and for ever. */
static void await_acks(const char *call, const struct rdmacm_id *id)
{
	const struct timespec pause = { .tv_nsec =
						NS_A_SECOND / LOOKS_A_SECOND };
	const __u64 deadline = card_now() + LONG_WAIT_SECONDS * NS_A_SECOND;
	int type;

	while ((type = find_held_event(id)) >= 0 && card_now() < deadline)
		nanosleep(&pause, NULL);
	if (type >= 0)
		explain_cm_call(
			"%s has waited for %d seconds: the program got the id's event %s, and has yet to acknowledge it with rdma_ack_cm_event",
			call, LONG_WAIT_SECONDS, event_name(type));
}

EXPORT int rdma_destroy_id(struct rdmacm_id *id)
{
	await_acks("rdma_destroy_id", id);
	return LIBRDMACM(rdma_destroy_id, id);
}

EXPORT int rdma_migrate_id(struct rdmacm_id *id, void *channel)
{
	int result;

	await_acks("rdma_migrate_id", id);
	result = LIBRDMACM(rdma_migrate_id, id, channel);
	if (result && errno == EINVAL && !channel)
		explain_cm_call(
			"rdma_migrate_id: the id is synchronous already");
	return result;
}
