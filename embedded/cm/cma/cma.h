/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Stands in for Linux's rdma_cm, the CM abstraction. It gives the CM addresses
 * and ports as sockets have them, finds routes and listeners, and keeps
 * multicast groups. Callers hold mad_lock(). An int is zero or a negative
 * errno.
 */
#ifndef MFHCA_EMBEDDED_CM_CMA_CMA_H
#define MFHCA_EMBEDDED_CM_CMA_CMA_H

#include <netinet/in.h> /* before the kernel's own struct in6_addr */
#include <rdma/rdma_user_cm.h>
#include <sys/queue.h>

#include "card/control.h"
#include "cm/ib_cm/ib_cm.h"
#include "endpoint.h"
#include "mad/timer.h"

/* The values are those of the user ABI. */
enum cma_event_type {
	CMA_EVENT_ADDR_RESOLVED = 0,
	CMA_EVENT_ADDR_ERROR = 1,
	CMA_EVENT_ROUTE_RESOLVED = 2,
	CMA_EVENT_ROUTE_ERROR = 3,
	CMA_EVENT_CONNECT_REQUEST = 4,
	CMA_EVENT_CONNECT_RESPONSE = 5,
	CMA_EVENT_UNREACHABLE = 7,
	CMA_EVENT_REJECTED = 8,
	CMA_EVENT_ESTABLISHED = 9,
	CMA_EVENT_DISCONNECTED = 10,
	CMA_EVENT_DEVICE_REMOVAL = 11,
	CMA_EVENT_MULTICAST_JOIN = 12,
	CMA_EVENT_MULTICAST_ERROR = 13,
	CMA_EVENT_ADDR_CHANGE = 14,
	CMA_EVENT_TIMEWAIT_EXIT = 15,
	CMA_EVENT_ADDRINFO_ERROR = 17,
};

struct cma_event {
	enum cma_event_type type;
	int status;
	struct ib_cm_param param;
	struct rdma_ah_attr ah_attr; /* of a datagram service or a group */
	/* Of a CONNECT_REQUEST: the new id, with its listener's handler. */
	struct cma_id *request;
	void *join_context;
};

/*
 * It may be called inside a call on the same id, and destroys no id. Returns
 * false if it has no room for the event. A request is then offered again after
 * cma_resume_listener(), and any other event is lost.
 */
typedef bool cma_handler(struct cma_id *id, const struct cma_event *event);

enum cma_state {
	CMA_IDLE,
	CMA_BOUND,
	CMA_LISTENING,
	CMA_RESOLVING,
	CMA_ADDR_RESOLVED,
	CMA_ROUTE_RESOLVED,
	CMA_CONNECTING, /* or connected, or refused */
	CMA_DISCONNECTED,
};

/* Its owner may read the first two groups, and set the first three members. */
struct cma_id {
	void *context;
	/* Of a request's id, until the program has got it, and has accepted. */
	bool is_unread, is_unaccepted;
	u32 number; /* by which users know it; they count from 1 */
	enum rdma_ucm_port_space port_space;
	enum ib_qp_type qp_type;

	union address source, destination;
	const struct endpoint *endpoint; /* NULL while any would do */
	union ib_gid destination_gid;
	bool has_path;
	struct path_record path;

	cma_handler *handler;
	enum cma_state state;
	bool reuse_address;
	bool af_only, af_only_is_set;
	bool ack_timeout_is_set;
	u8 ack_timeout, tos;
	u32 qkey;
	u64 service_id; /* that it is bound to, or zero */
	LIST_ENTRY(cma_id) by_service_id;
	TAILQ_ENTRY(cma_id) link;
	struct card_caller owner; /* who gets its explanations */
	struct netns *netns;
	struct endpoint endpoint_copy; /* which outlasts its GID */
	bool has_lost_address;
	bool is_withdrawn; /* a request, before it was accepted */
	bool knows_why_refused; /* the other end, which is here, has said */

	/* The destination's, once it is resolved; NULL across the wire. */
	struct netns *peer_netns;
	unsigned int route_mtu; /* in bytes, or zero for the port's */
	/* Awaits a neighbour, and then the peer's first answer. */
	struct timer timer;
	u32 time_left_ms, pause_ms;
	struct ib_cm_id *cm; /* from CMA_CONNECTING on */

	/* Of a request from this fabric: the client that has sent it. */
	u32 connector;
	bool is_passive;
	/* What a fault rule has in store for its connection, and when. */
	enum card_effect fault;
	u32 fault_delay_ms;
	struct timer fault_timer;
};

static inline bool cma_is_datagram(const struct cma_id *id)
{
	return id->qp_type == IB_QPT_UD;
}

/* cma.c */
int cma_start(struct ib_device *const *devices, unsigned int count);
/* Every id has been destroyed. */
void cma_stop(void);
void cma_destroy_id(struct cma_id *id);
/* After a namespace, an address or an MTU has changed. */
void cma_follow_hosts(void);

/* fault.c. Offers the connections that are up to a fault rule that is new. */
void cma_follow_rule(u32 rule);

/* id.c. Creating returns NULL if memory is short. */
struct cma_id *cma_create_id(struct netns *netns,
			     enum rdma_ucm_port_space port_space,
			     enum ib_qp_type qp_type, cma_handler *handler,
			     void *context);
/* Gives each id in turn, from NULL on, and the oldest first. */
struct cma_id *cma_next_id(const struct cma_id *previous);
u64 cma_service_id(const struct cma_id *id, const union address *address);
void cma_set_tos(struct cma_id *id, u8 tos);
int cma_set_ack_timeout(struct cma_id *id, u8 timeout);
int cma_set_reuse_address(struct cma_id *id, bool reuse);
int cma_set_af_only(struct cma_id *id, bool only);

/* names.c. A connection's state is named by how far its messages have come. */
const char *cma_state_name(const struct cma_id *id);
/* The same as a clause, to follow "id 3". */
const char *cma_situation(const struct cma_id *id);
const char *cma_port_space_name(enum rdma_ucm_port_space space);
const char *cma_event_name(enum cma_event_type type);

/* log.c. Why the call that is under way fails. */
extern struct cma_refusal {
	char reason[CARD_LINE_SIZE /
		    2]; /* empty if the id's state is to blame */
	bool is_expected; /* correct programs meet it too */
	bool is_told; /* it has had a line of its own */
} cma_refusal;

/* Both note the reason, and give -@error. The second marks it as expected. */
#define cma_refuse(error, ...)	(cma_note_refusal(false, __VA_ARGS__), -(error))
#define cma_decline(error, ...) (cma_note_refusal(true, __VA_ARGS__), -(error))
void cma_note_refusal(bool is_expected, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
/* Call before each call whose refusal is to be explained. */
void cma_forget_refusal(void);
void cma_trace_event(const struct cma_id *id, const struct cma_event *event);

/* bind.c */
int cma_bind(struct cma_id *id, const union address *address);

/* listen.c */
int cma_listen(struct cma_id *id);
/* After its handler has made room for another request. */
void cma_resume_listener(struct cma_id *id);
/* Forgets the requests that wait at @device, or with NULL at any. */
void cma_discard_held_requests(const struct ib_device *device);

/* resolve.c. An id that is bound keeps its address, whatever @source says. */
int cma_resolve_addr(struct cma_id *id, union address source,
		     const union address *destination, u32 timeout_ms);

/* route.c. The rest need an id that has an endpoint, but for cma_set_path(). */
int cma_resolve_route(struct cma_id *id);
int cma_resolve_service(struct cma_id *id);
int cma_set_path(struct cma_id *id, const struct path_record *path);

/* connect.c */
int cma_connect(struct cma_id *id, const struct ib_cm_param *param);
/* With no @param, confirms a CONNECT_RESPONSE. A failure also rejects. */
int cma_accept(struct cma_id *id, const struct ib_cm_param *param);
int cma_reject(struct cma_id *id, enum ib_cm_rej_reason reason,
	       const void *data, u8 size);
int cma_disconnect(struct cma_id *id);
int cma_notify(struct cma_id *id, enum ib_event_type event);
/* Fills in what takes the id's QP to attr->qp_state. */
int cma_init_qp_attr(struct cma_id *id, struct ib_qp_attr *attr, int *mask);

/*
 * multicast.c. A join's event comes inside the call. It leaves in @joined the
 * group to leave later, which is NULL after a MULTICAST_ERROR.
 */
struct cma_mcg;
int cma_join_multicast(struct cma_id *id, const union address *address,
		       void *context, struct cma_mcg **joined);
void cma_leave_multicast(struct cma_mcg *mcg);

#endif
