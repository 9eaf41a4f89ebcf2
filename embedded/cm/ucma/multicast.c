// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The commands that join and leave multicast groups. */
#include <linux/slab.h>

#include "handles.h"
#include "internal.h"

static struct handles memberships;

static void leave(struct membership *membership)
{
	struct event_queue unread;

	/* A join has one event. */
	events_take_out(membership->context, membership, &unread);
	membership->context->events_waiting -= !TAILQ_EMPTY(&unread);
	kfree(TAILQ_FIRST(&unread));
	cma_leave_multicast(membership->mcg);
	LIST_REMOVE(membership, link);
	handle_free(&memberships, membership->handle);
	kfree(membership);
}

void memberships_end(struct context *context)
{
	struct membership *membership, *next;

	for (membership = LIST_FIRST(&context->memberships); membership;
	     membership = next) {
		next = LIST_NEXT(membership, link);
		leave(membership);
	}
}

static int join(struct command *command, const union address *address, u64 uid)
{
	struct membership *membership =
		kzalloc(sizeof(*membership), GFP_KERNEL);
	struct rdma_ucm_create_id_resp *response;
	int err;

	if (!membership ||
	    handle_new(&memberships, membership, &membership->handle)) {
		kfree(membership);
		return -ENOMEM;
	}
	membership->context = command->context;
	membership->uid = uid;
	LIST_INSERT_HEAD(&command->context->memberships, membership, link);
	err = cma_join_multicast(command->id, address, membership,
				 &membership->mcg);
	if (err) {
		leave(membership);
		return err;
	}
	response = respond(command, sizeof(*response));
	response->id = membership->handle;
	return 0;
}

int ucma_join_ip_mcast(struct command *command)
{
	const struct rdma_ucm_join_ip_mcast *request = command->request;
	union address address;

	if (!address_read(&address, &request->addr, sizeof(request->addr)))
		return refuse_address();
	return join(command, &address, request->uid);
}

int ucma_join_mcast(struct command *command)
{
	const struct rdma_ucm_join_mcast *request = command->request;
	union address address;

	if (!address_read(&address, &request->addr, sizeof(request->addr)) ||
	    request->addr_size != address_size(address.family))
		return refuse_address();
	if (request->join_flags >= RDMA_MC_JOIN_FLAG_RESERVED)
		return cma_refuse(EINVAL, "join_flags %u are unknown",
				  request->join_flags);
	return join(command, &address, request->uid);
}

int ucma_leave_mcast(struct command *command)
{
	const struct rdma_ucm_destroy_id *request = command->request;
	struct membership *membership = handle_find(&memberships, request->id);
	struct rdma_ucm_destroy_id_resp *response;

	if (!membership)
		return -ENOENT;
	if (membership->context->file != command->file)
		return -EINVAL;
	if (!membership->context->id)
		return refuse_removed();
	response = respond(command, sizeof(*response));
	response->events_reported = membership->events_reported;
	leave(membership);
	return 0;
}
