// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The start and the end of the layer, and the end of an id. */
#include <linux/slab.h>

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
	cma_discard_held_requests();
	ib_cm_stop();
	endpoints_stop();
}

void cma_destroy_id(struct cma_id *id)
{
	const u64 service_id = id->service_id;

	timer_cancel(&id->resolution);
	cma_unbind(id);
	if (id->cm)
		ib_cm_destroy(id->cm);
	if (id->state == CMA_LISTENING)
		cma_offer_held_requests(service_id);
	kfree(id);
}
