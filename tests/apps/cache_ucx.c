// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* UCX for cache_loop.c: tagged messages, by rendezvous. */
#include <sched.h>
#include <unistd.h>

#include <ucp/api/ucp.h>

#include "cache.h"

static ucp_worker_h worker;
static ucp_ep_h endpoint;
static const ucp_request_param_t plain;

void connect_to_peer(int peer, bool is_first, const char *address)
{
	const ucp_params_t features = { .field_mask = UCP_PARAM_FIELD_FEATURES,
					.features = UCP_FEATURE_TAG };
	static char theirs[4096];
	const ucp_ep_params_t target = {
		.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS,
		.address = (ucp_address_t *)theirs,
	};
	ucp_context_h context;
	ucp_address_t *own;
	size_t length;

	(void)is_first;
	(void)address;
	NEED(!ucp_init(&features, NULL, &context));
	NEED(!ucp_worker_create(context, &(ucp_worker_params_t){}, &worker));
	NEED(!ucp_worker_get_address(worker, &own, &length));
	NEED(write(peer, own, length) > 0);
	NEED(read(peer, theirs, sizeof(theirs)) > 0);
	NEED(!ucp_ep_create(worker, &target, &endpoint));
}

void poll_library(void)
{
	ucp_worker_progress(worker);
}

static void finish(ucs_status_ptr_t request)
{
	if (!request)
		return;
	NEED(!UCS_PTR_IS_ERR(request));
	while (ucp_request_check_status(request) == UCS_INPROGRESS)
		if (!ucp_worker_progress(worker))
			sched_yield();
	NEED(ucp_request_check_status(request) == UCS_OK);
	ucp_request_free(request);
}

void send_buffer(void *buffer, size_t size)
{
	finish(ucp_tag_send_nbx(endpoint, buffer, size, 0, &plain));
}

void receive_buffer(void *buffer, size_t size)
{
	finish(ucp_tag_recv_nbx(worker, buffer, size, 0, 0, &plain));
}

/* Its hooks run in the thread that makes the change. */
void await_monitor(void)
{
}
