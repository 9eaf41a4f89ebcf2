// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The layer's start and end, the end of an id, and hosts that change. */
#include "internal.h"

int cma_start(struct ib_device *const *devices, unsigned int count)
{
	int err = endpoints_start(devices, count);

	if (!err)
		ib_cm_start(cma_handle_request);
	return err;
}

void cma_stop(void)
{
	cma_discard_held_requests(NULL);
	ib_cm_stop();
	endpoints_stop();
}

void cma_destroy_id(struct cma_id *id)
{
	const u64 service_id = id->service_id;

	timer_cancel(&id->timer);
	timer_cancel(&id->fault_timer);
	cma_unbind(id);
	if (id->cm)
		ib_cm_destroy(id->cm);
	if (id->state == CMA_LISTENING)
		cma_offer_held_requests(service_id);
	cma_free_id(id);
}

static void follow_address(struct cma_id *id)
{
	const bool was_lost = id->has_lost_address;

	/* Once there is a path, the peer knows the GID. */
	cma_set_endpoint(id, id->has_path || id->cm ?
				     endpoint_with_gid(&id->endpoint->gid) :
				     endpoint_for_ip(&id->source));
	id->has_lost_address = !address_is_local(id->netns, &id->source);
	if (!id->has_lost_address || was_lost)
		return;
	cma_explain(id, CARD_EXPLAIN,
		    "rdma_cm: the address %s has gone from this host",
		    ADDRESS_TEXT(&id->source));
	cma_report(id, CMA_EVENT_ADDR_CHANGE, 0);
}

void cma_follow_hosts(void)
{
	endpoints_refresh();
	for (struct cma_id *id = cma_next_id(NULL); id; id = cma_next_id(id)) {
		if (id->endpoint && id->source.family == AF_IB)
			cma_set_endpoint(id,
					 endpoint_with_gid(&id->endpoint->gid));
		else if (id->endpoint)
			follow_address(id);
		if (id->state == CMA_RESOLVING)
			cma_resolve_again(id);
	}
}
