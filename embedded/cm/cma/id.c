// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* A new id, and its options. */
#include <linux/slab.h>

#include "internal.h"

#define UDP_QKEY   0x01234567
#define IPOIB_QKEY 0x00000b1b

static TAILQ_HEAD(, cma_id) ids = TAILQ_HEAD_INITIALIZER(ids);
static u32 last_number;

struct cma_id *cma_create_id(struct netns *netns,
			     enum rdma_ucm_port_space port_space,
			     enum ib_qp_type qp_type, cma_handler *handler,
			     void *context)
{
	struct cma_id *id = kzalloc(sizeof(*id), GFP_KERNEL);

	if (!id)
		return NULL;
	id->number = ++last_number;
	id->port_space = port_space;
	id->qp_type = qp_type;
	id->handler = handler;
	id->context = context;
	id->owner = card_caller;
	id->netns = netns_get(netns);
	TAILQ_INSERT_TAIL(&ids, id, link);
	return id;
}

void cma_free_id(struct cma_id *id)
{
	TAILQ_REMOVE(&ids, id, link);
	netns_put(id->netns);
	netns_put(id->peer_netns);
	kfree(id);
}

struct cma_id *cma_next_id(const struct cma_id *previous)
{
	return previous ? TAILQ_NEXT(previous, link) : TAILQ_FIRST(&ids);
}

void cma_set_endpoint(struct cma_id *id, const struct endpoint *endpoint)
{
	if (!endpoint)
		return;
	id->endpoint_copy = *endpoint;
	id->endpoint = &id->endpoint_copy;
}

void cma_report(struct cma_id *id, enum cma_event_type type, int status)
{
	id->handler(id, &(struct cma_event){ .type = type, .status = status });
}

u64 cma_service_id(const struct cma_id *id, const union address *address)
{
	if (address->family == AF_IB)
		return be64_to_cpu(address->ib.service);
	return service_id_in(id->port_space, address_port(address));
}

u32 cma_qkey(struct cma_id *id)
{
	if (!id->qkey)
		id->qkey = id->port_space == RDMA_PS_IPOIB ? IPOIB_QKEY :
							     UDP_QKEY;
	return id->qkey;
}

void cma_set_tos(struct cma_id *id, u8 tos)
{
	id->tos = tos;
}

int cma_set_ack_timeout(struct cma_id *id, u8 timeout)
{
	if (id->qp_type != IB_QPT_RC && id->qp_type != IB_QPT_XRC_INI)
		return cma_refuse(EINVAL,
				  "only RC and XRC have an ACK timeout");
	id->ack_timeout = timeout;
	id->ack_timeout_is_set = true;
	return 0;
}

int cma_set_reuse_address(struct cma_id *id, bool reuse)
{
	/* Once the id is bound, others may be sharing its address. */
	if (reuse ? id->state == CMA_LISTENING : id->state != CMA_IDLE)
		return -EINVAL;
	id->reuse_address = reuse;
	return 0;
}

int cma_set_af_only(struct cma_id *id, bool only)
{
	if (id->state != CMA_IDLE && id->state != CMA_BOUND)
		return -EINVAL;
	id->af_only = only;
	id->af_only_is_set = true;
	return 0;
}
