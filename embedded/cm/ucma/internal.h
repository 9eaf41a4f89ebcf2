/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What the files of the user interface share. mad_lock() guards all of it. */
#ifndef MFHCA_EMBEDDED_CM_UCMA_INTERNAL_H
#define MFHCA_EMBEDDED_CM_UCMA_INTERNAL_H

#include "cm/cma/cma.h"
#include "ucma.h"

#include "abi.h"

#define USABLE_PATH (IB_PATH_GMP | IB_PATH_PRIMARY | IB_PATH_BIDIRECTIONAL)

struct ucma_file {
	struct netns *netns;
	void (*set_readable)(void *cookie, bool readable);
	void *cookie;
	LIST_HEAD(, context) contexts;
	TAILQ_HEAD(event_queue, event) events;
};

/* An id, as the program knows it. */
struct context {
	struct cma_id *id; /* NULL once its device has been removed */
	u32 handle;
	u64 uid; /* of a request's, zero until it is accepted */
	struct ucma_file *file; /* of a request's, NULL until it is reported */
	struct event *announcement; /* until then, its CONNECT_REQUEST */
	LIST_ENTRY(context) link;
	u32 events_waiting, events_reported;
	u32 backlog; /* a listener's room for more requests */
	LIST_HEAD(, membership) memberships;
};

struct membership {
	struct context *context;
	u32 handle;
	u64 uid;
	LIST_ENTRY(membership) link;
	u32 events_reported;
	struct cma_mcg *mcg;
};

struct event {
	TAILQ_ENTRY(event) link;
	struct context *context;
	struct context *request; /* the new one of a CONNECT_REQUEST */
	struct membership *membership;
	struct rdma_ucm_event_resp body;
};

/* One command under way. Its parts have been checked for size. */
struct command {
	struct ucma_file *file;
	struct ucma_call *call;
	struct context *context; /* that it names, if any */
	struct cma_id *id; /* that context's */
	const void *request;
	size_t response_room;
};

/* The zeroed response, of which the caller gets as much as it has room for. */
static inline void *respond(struct command *command, size_t size)
{
	command->call->response_size = min(size, command->response_room);
	return command->call->response;
}

#define refuse_removed() cma_refuse(ENXIO, "the id's device has been removed")
#define refuse_address() \
	cma_refuse(EINVAL, "an address has an unknown family or a wrong size")

typedef int ucma_handler(struct command *command);

/* explain.c. What a command was given, as it may change or destroy its id. */
struct attempt {
	const struct call_words *words;
	u32 number; /* of the id, or zero */
	const char *situation;
};

/* Traces the call too. */
struct attempt attempt_begin(const struct command *command, u32 opcode);
void attempt_explain(const struct attempt *attempt, struct ucma_call *call,
		     int err);

/* events.c. As in Linux, an event for which memory is short is lost. */
bool event_queue(const struct event *event);
/* Returns the file's oldest, for the caller to free, or NULL. */
struct event *event_take(struct ucma_file *file);
/* Takes out those of the context, or only those of one @membership. */
void events_take_out(struct context *context,
		     const struct membership *membership,
		     struct event_queue *taken);
/* Takes out the CONNECT_REQUEST of a context that has not been reported. */
void events_withdraw(struct context *request);
void events_move(struct context *context, struct ucma_file *to);
/* Fills in all but the uid and the handle. */
void event_marshal(const struct cma_id *id, const struct cma_event *from,
		   struct rdma_ucm_event_resp *to);
struct ib_uverbs_ah_attr ah_attr_marshal(const struct rdma_ah_attr *from);

/* multicast.c */
void memberships_end(struct context *context);
ucma_handler ucma_join_ip_mcast, ucma_join_mcast, ucma_leave_mcast;

/* context.c */
void context_adopt(struct context *context, struct ucma_file *file);
void context_destroy(struct context *context);
/* Returns an ERR_PTR unless @file has such a context. */
struct context *context_find(struct ucma_file *file, u32 handle);
ucma_handler ucma_create_id, ucma_destroy_id, ucma_migrate_id;

/* channel.c */
ucma_handler ucma_get_event, ucma_write_event;

/* options.c */
ucma_handler ucma_set_option;

/* resolve.c */
ucma_handler ucma_bind_ip, ucma_bind, ucma_resolve_ip, ucma_resolve_addr,
	ucma_resolve_route, ucma_resolve_service;

/* connect.c */
ucma_handler ucma_listen, ucma_connect, ucma_accept, ucma_reject,
	ucma_disconnect, ucma_notify, ucma_init_qp_attr;

/* query.c */
ucma_handler ucma_query_route, ucma_query;

#endif
