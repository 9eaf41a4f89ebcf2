// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The words that users see for states and port spaces. */
#include "cma.h"

const char *cma_state_name(const struct cma_id *id)
{
	static const char *const states[] = {
		[CMA_IDLE] = "IDLE",
		[CMA_BOUND] = "ADDR_BOUND",
		[CMA_LISTENING] = "LISTEN",
		[CMA_RESOLVING] = "ADDR_QUERY",
		[CMA_ADDR_RESOLVED] = "ADDR_RESOLVED",
		[CMA_ROUTE_RESOLVED] = "ROUTE_RESOLVED",
	};
	static const char *const connection_states[] = {
		[CM_IDLE] = "CLOSED",
		[CM_REQ_SENT] = "REQ_SENT",
		[CM_REQ_RECEIVED] = "REQ_RECEIVED",
		[CM_REP_SENT] = "REP_SENT",
		[CM_REP_RECEIVED] = "REP_RECEIVED",
		[CM_ESTABLISHED] = "ESTABLISHED",
		[CM_DREQ_SENT] = "DREQ_SENT",
		[CM_DREQ_RECEIVED] = "DREQ_RECEIVED",
		[CM_TIMEWAIT] = "TIMEWAIT",
		[CM_SIDR_REQ_SENT] = "REQ_SENT",
		[CM_SIDR_REQ_RECEIVED] = "REQ_RECEIVED",
	};

	return id->cm ? connection_states[ib_cm_progress(id->cm).state] :
			states[id->state];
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
