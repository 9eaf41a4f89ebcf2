// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The words that users see for states, port spaces and events. */
#include "cma.h"

struct words {
	const char *name, *situation;
};

static const struct words *words_for(const struct cma_id *id)
{
	static const struct words states[] = {
		[CMA_IDLE] = { "IDLE", "has no address yet" },
		[CMA_BOUND] = { "ADDR_BOUND",
				"is bound, and has resolved no address" },
		[CMA_LISTENING] = { "LISTEN", "is a listener" },
		[CMA_RESOLVING] = { "ADDR_QUERY",
				    "is still resolving its address" },
		[CMA_ADDR_RESOLVED] = { "ADDR_RESOLVED",
					"has resolved its address, but no route" },
		[CMA_ROUTE_RESOLVED] = { "ROUTE_RESOLVED",
					 "has its route, and has not connected" },
	};
	static const struct words connection_states[] = {
		[CM_IDLE] = { "CLOSED",
			      "is spent: its request was answered or refused, or its connection has ended" },
		[CM_REQ_SENT] = { "REQ_SENT",
				  "is waiting for the answer to its request" },
		[CM_REQ_RECEIVED] = { "REQ_RECEIVED",
				      "stands for a request that has come" },
		[CM_REP_SENT] = { "REP_SENT", "has been accepted already" },
		[CM_REP_RECEIVED] = { "REP_RECEIVED",
				      "has got the peer's reply" },
		[CM_ESTABLISHED] = { "ESTABLISHED", "is connected" },
		[CM_DREQ_SENT] = { "DREQ_SENT", "is disconnecting" },
		[CM_DREQ_RECEIVED] = { "DREQ_RECEIVED",
				       "has been disconnected by its peer" },
		[CM_TIMEWAIT] = { "TIMEWAIT",
				  "has been disconnected or rejected" },
	};
	enum cm_state state;

	if (!id->cm)
		return &states[id->state];
	state = ib_cm_progress(id->cm).state;
	if (state == CM_SIDR_REQ_SENT)
		state = CM_REQ_SENT;
	else if (state == CM_SIDR_REQ_RECEIVED)
		state = CM_REQ_RECEIVED;
	return &connection_states[state];
}

const char *cma_state_name(const struct cma_id *id)
{
	return words_for(id)->name;
}

const char *cma_situation(const struct cma_id *id)
{
	return words_for(id)->situation;
}

const char *cma_port_space_name(enum rdma_ucm_port_space space)
{
	switch (space) {
	case RDMA_PS_TCP:
		return "TCP";
	case RDMA_PS_UDP:
		return "UDP";
	case RDMA_PS_IPOIB:
		return "IPOIB";
	default:
		return "IB";
	}
}

const char *cma_event_name(enum cma_event_type type)
{
#define NAME(name)             \
	case CMA_EVENT_##name: \
		return #name
	switch (type) {
		NAME(ADDR_RESOLVED);
		NAME(ADDR_ERROR);
		NAME(ROUTE_RESOLVED);
		NAME(ROUTE_ERROR);
		NAME(CONNECT_REQUEST);
		NAME(CONNECT_RESPONSE);
		NAME(UNREACHABLE);
		NAME(REJECTED);
		NAME(ESTABLISHED);
		NAME(DISCONNECTED);
		NAME(DEVICE_REMOVAL);
		NAME(MULTICAST_JOIN);
		NAME(MULTICAST_ERROR);
		NAME(ADDR_CHANGE);
		NAME(TIMEWAIT_EXIT);
		NAME(ADDRINFO_ERROR);
	}
#undef NAME
	return "an unknown event";
}
