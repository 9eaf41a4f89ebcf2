// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The ids of all processes, for those who list them. */
#include "internal.h"
#include "mad/worker.h"

static struct ucma_id_view view_of(const struct cma_id *id)
{
	static const enum ucma_id_state states[] = {
		[CMA_IDLE] = UCMA_ID_IDLE,
		[CMA_BOUND] = UCMA_ID_ADDR_BOUND,
		[CMA_LISTENING] = UCMA_ID_LISTEN,
		[CMA_RESOLVING] = UCMA_ID_ADDR_QUERY,
		[CMA_ADDR_RESOLVED] = UCMA_ID_ADDR_RESOLVED,
		[CMA_ROUTE_RESOLVED] = UCMA_ID_ROUTE_RESOLVED,
		[CMA_CONNECTING] = UCMA_ID_CONNECT,
		[CMA_DISCONNECTED] = UCMA_ID_DISCONNECT,
	};
	const struct context *context = id->context;
	const struct ib_cm_progress progress =
		id->cm ? ib_cm_progress(id->cm) : (struct ib_cm_progress){};
	struct ucma_id_view view = {
		.number = id->number,
		.client = id->owner.client,
		.netns = id->netns,
		.device = id->endpoint ? id->endpoint->device : NULL,
		.port = id->endpoint ? id->endpoint->port : 0,
		.port_space = id->port_space,
		.qp_type = id->qp_type,
		.state = states[id->state],
		.qpn = progress.local_qpn,
		.peer_qpn = progress.remote_qpn,
		.events_waiting = context->events_waiting,
		.state_name = cma_state_name(id),
		.port_space_name = cma_port_space_name(id->port_space),
	};

	memcpy(&view.source, &id->source, sizeof(id->source));
	memcpy(&view.destination, &id->destination, sizeof(id->destination));
	return view;
}

void ucma_for_each_id(void (*visit)(const struct ucma_id_view *id,
				    void *cookie),
		      void *cookie)
{
	char source[ADDRESS_TEXT_SIZE], destination[ADDRESS_TEXT_SIZE];

	mad_lock();
	for (struct cma_id *id = cma_next_id(NULL); id; id = cma_next_id(id)) {
		struct ucma_id_view view = view_of(id);

		if (id->state != CMA_IDLE)
			view.source_text = address_format(&id->source, source);
		if (id->state >= CMA_RESOLVING)
			view.destination_text =
				address_format(&id->destination, destination);
		visit(&view, cookie);
	}
	mad_unlock();
}
