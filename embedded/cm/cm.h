/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * What the files of the connection manager share. Both ends of every
 * connection are here, so a message is a call, and none is lost or repeated.
 * One mutex guards it all.
 */
#ifndef MFHCA_EMBEDDED_CM_CM_H
#define MFHCA_EMBEDDED_CM_CM_H

#include <pthread.h>
#include <sys/queue.h>

#include "endpoint.h"
#include "ucma.h"

#include "abi.h"

#define QPN_MASK     0xffffff
#define HASH_BUCKETS 1024
#define USABLE_PATH  (IB_PATH_GMP | IB_PATH_PRIMARY | IB_PATH_BIDIRECTIONAL)

/* How long Linux goes on repeating a message that gets no answer. */
#define ANSWER_TIMEOUT_MS (16 * 4096)

/* What each message of InfiniBand's CM has room for. */
enum private_data_size {
	REQUEST_DATA_SIZE = 92,
	REPLY_DATA_SIZE = 196,
	REJECT_DATA_SIZE = 148,
	LOOKUP_DATA_SIZE = 216,
	LOOKUP_REPLY_DATA_SIZE = 136,
};

enum reject_reason {
	REJECT_TIMEOUT = 4,
	REJECT_NO_SERVICE = 8,
	REJECT_STALE = 10,
	REJECT_BY_CONSUMER = 28,
	REJECT_VENDOR_OPTION = 35,
};

/* The UDP port space connects nothing: it looks a service's QP up. */
enum lookup_status {
	LOOKUP_NO_SERVICE = 1,
	LOOKUP_REJECTED = 2,
};

enum event_type {
	EVENT_ADDR_RESOLVED = 0,
	EVENT_ADDR_ERROR = 1,
	EVENT_ROUTE_RESOLVED = 2,
	EVENT_ROUTE_ERROR = 3,
	EVENT_CONNECT_REQUEST = 4,
	EVENT_CONNECT_RESPONSE = 5,
	EVENT_UNREACHABLE = 7,
	EVENT_REJECTED = 8,
	EVENT_ESTABLISHED = 9,
	EVENT_DISCONNECTED = 10,
	EVENT_MULTICAST_JOIN = 12,
	EVENT_MULTICAST_ERROR = 13,
	EVENT_TIMEWAIT_EXIT = 15,
	EVENT_ADDRINFO_ERROR = 17,
	EVENT_USER = 18,
	EVENT_INTERNAL = 19, /* from librdmacm to itself */
};

/* How far the program has taken an id. */
enum id_state {
	ID_IDLE,
	ID_BOUND,
	ID_LISTENING,
	ID_RESOLVING,
	ID_ADDRESSED,
	ID_ROUTED,
	ID_CONNECTING, /* or connected, or refused */
	ID_DISCONNECTED,
};

/* How far its exchange of messages has come. */
enum link_state {
	LINK_NONE,
	LINK_REQUEST_SENT,
	LINK_REQUEST_RECEIVED,
	LINK_REPLY_SENT,
	LINK_REPLY_RECEIVED,
	LINK_ESTABLISHED,
	LINK_DISCONNECT_SENT,
	LINK_DISCONNECT_RECEIVED,
	LINK_TIMEWAIT,
	LINK_IDLE,
};

/* What a QP needs to know of the exchange. */
struct terms {
	const struct ib_device *peer_device;
	u32 peer_qpn, peer_psn;
	u8 responder_resources, initiator_depth;
	u8 retry_count, rnr_retry_count;
	u8 ack_timeout;
};

struct cm_id {
	u32 handle;
	u64 uid; /* of a request's id, zero until it is accepted */
	struct ucma_file *file; /* of the same, NULL until it is reported */
	LIST_ENTRY(cm_id) in_file;
	u32 events_reported;

	enum rdma_ucm_port_space port_space;
	u8 qp_type;
	enum id_state state;
	bool reuse_address;
	bool one_family, one_family_chosen;
	bool ack_timeout_chosen;
	u8 ack_timeout, tos;
	u32 psn, qkey;

	union address source, destination;
	const struct endpoint *endpoint;
	union ib_gid destination_gid;
	bool has_path;
	struct ibv_path_record path;

	u64 service; /* that it is bound to, or zero */
	LIST_ENTRY(cm_id) in_service;
	/* A listener's room for more requests, and those that wait for it. */
	u32 backlog;
	TAILQ_HEAD(callers, cm_id) callers;

	enum link_state link;
	struct cm_id *peer;
	/* Its request, and where that waits for a listener or for room. */
	struct rdma_ucm_conn_param offer;
	struct rdma_ucm_ece ece;
	struct callers *queue;
	TAILQ_ENTRY(cm_id) in_queue;
	struct terms terms;
	bool holds_peer_qp;
	LIST_ENTRY(cm_id) in_peer_qps;

	LIST_HEAD(, membership) memberships;

	void (*expired)(struct cm_id *id); /* NULL while no timer runs */
	u64 deadline;
	TAILQ_ENTRY(cm_id) in_timers;
};

struct event {
	TAILQ_ENTRY(event) link;
	struct cm_id *id;
	struct cm_id *request; /* the new id of a CONNECT_REQUEST */
	struct membership *membership;
	struct rdma_ucm_event_resp body;
};

struct ucma_file {
	void (*set_readable)(void *cookie, bool readable);
	void *cookie;
	LIST_HEAD(, cm_id) ids;
	TAILQ_HEAD(event_queue, event) events;
};

struct membership {
	u32 handle;
	struct cm_id *id;
	LIST_ENTRY(membership) link;
	struct group *group;
	u32 events_reported;
};

/* One command under way. Its parts have been checked for size. */
struct command {
	struct ucma_file *file;
	struct ucma_call *call;
	struct cm_id *id;
	const void *request;
	size_t response_room;
};

/* The zeroed response, of which the caller gets as much as it has room for. */
static inline void *respond(struct command *command, size_t size)
{
	command->call->response_size = min(size, command->response_room);
	return command->call->response;
}

typedef int cm_handler(struct command *command);

extern pthread_mutex_t cm_mutex;

static inline bool is_datagram(const struct cm_id *id)
{
	return id->qp_type == IB_QPT_UD;
}

/* id.c */
struct cm_id *id_create(enum rdma_ucm_port_space port_space, u8 qp_type);
void id_adopt(struct cm_id *id, struct ucma_file *file);
void id_destroy(struct cm_id *id);
/* Returns an ERR_PTR unless @file has such an id. */
struct cm_id *id_find(struct ucma_file *file, u32 handle);
unsigned int id_count(void);
u32 id_qkey(struct cm_id *id);
cm_handler cm_create_id, cm_destroy_id, cm_migrate_id, cm_set_option;

/* channel.c. As in Linux, an event for which memory is short is lost. */
bool event_queue(const struct event *event);
void event_send(struct cm_id *id, const struct rdma_ucm_event_resp *body);
void event_report(struct cm_id *id, enum event_type type, int status);
/* Those of the id, or only those of one @membership. */
void events_withdraw(struct cm_id *id, const struct membership *membership);
void events_move(struct cm_id *id, struct ucma_file *to);
cm_handler cm_get_event, cm_write_event;

/* timer.c. Each id has one timer. */
int timers_start(void);
void timers_stop(void);
void timer_set(struct cm_id *id, u32 ms, void (*expired)(struct cm_id *id));
void timer_cancel(struct cm_id *id);

/* bind.c */
u64 service_of(const struct cm_id *id, const union address *address);
int id_bind(struct cm_id *id, const union address *address);
void id_unbind(struct cm_id *id);
/* Gives each listener for @service on @device in turn, starting from NULL. */
struct cm_id *next_listener(struct cm_id *previous, u64 service,
			    const struct ib_device *device);
cm_handler cm_bind_ip, cm_bind, cm_listen;

/* route.c */
int id_set_path(struct cm_id *id, const struct ib_path_rec_data *paths,
		size_t size);
cm_handler cm_resolve_ip, cm_resolve_addr, cm_resolve_route, cm_resolve_service;

/* request.c */
void request_stop_waiting(struct cm_id *id);
/* After the listener has made room, or has gone. */
void requests_repeat(struct cm_id *listener);
/* After an id has started to listen. */
void requests_find_listener(void);
cm_handler cm_connect;

/* connection.c */
void link_enter(struct cm_id *id, enum link_state state);
/* Returns false, and ends the other connection, if that has the same QP. */
bool link_claim_peer_qp(struct cm_id *id);
void link_refused(struct cm_id *id, u8 reason, const void *data, size_t size);
void link_end(struct cm_id *id);
cm_handler cm_accept, cm_reject, cm_disconnect, cm_notify;

/* qp_attr.c */
struct terms terms_from(const struct cm_id *peer,
			const struct rdma_ucm_conn_param *offer);
/* The parameters of an event that reports @offer. */
struct rdma_ucm_conn_param offer_as_received(
	const struct rdma_ucm_conn_param *offer);
cm_handler cm_init_qp_attr;

/* query.c */
cm_handler cm_query_route, cm_query;

/* multicast.c */
void memberships_end(struct cm_id *id);
cm_handler cm_join_ip_mcast, cm_join_mcast, cm_leave_mcast;

#endif
