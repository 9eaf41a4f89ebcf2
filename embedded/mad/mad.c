// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <linux/slab.h>
#include <mfhca/hw/packet.h>
#include <rdma/ib_cache.h>
#include <rdma/ib_smi.h>
#include <stdatomic.h>

#include "classes.h"
#include "mad.h"
#include "smi.h"

#define STATUS_UNSUPPORTED 0x000c
/* A port with so many MADs queued sends only for connections that it has. */
#define CONGESTED 4096

struct queued_mad {
	STAILQ_ENTRY(queued_mad) link;
	bool is_local; /* a directed route that ends where it starts */
	struct mad_address to;
	struct ib_mad mad;
};

enum {
	CHANGED_INFO = 1 << 0,
	CHANGED_TABLES = 1 << 1,
};

struct mad_port {
	LIST_ENTRY(mad_port) link;
	struct ib_device *device;
	u32 number;
	struct mad_qps *qps;
	STAILQ_HEAD(, queued_mad) queue;
	unsigned int queued;
	bool has_qp0;
	struct ib_event_handler events; /* while it has QP0 */
	atomic_uint changes;
};

static LIST_HEAD(, mad_port) ports;
static void (*wake_worker)(struct ib_cq *cq, void *unused);
static void (*follower)(struct ib_device *device, u32 port, bool tables);

static struct mad_port *find_port(const struct ib_device *device, u32 number)
{
	struct mad_port *port = LIST_FIRST(&ports);

	while (port->device != device || port->number != number)
		port = LIST_NEXT(port, link);
	return port;
}

static struct mad_port *port_of(const struct mad_address *address)
{
	return find_port(address->device, address->ah.port_num);
}

/* This may run in an interrupt, so it cannot ask the card. */
static void note_change(struct ib_event_handler *handler,
			struct ib_event *event)
{
	struct mad_port *port = container_of(handler, struct mad_port, events);
	const bool tables = event->event == IB_EVENT_PKEY_CHANGE ||
			    event->event == IB_EVENT_GID_CHANGE;

	if (event->element.port_num != port->number)
		return;
	port->changes |= tables ? CHANGED_TABLES : CHANGED_INFO;
	wake_worker(NULL, NULL);
}

static void follow_changes(struct mad_port *port)
{
	const unsigned int changes = atomic_exchange(&port->changes, 0);

	if (changes & CHANGED_TABLES)
		ib_cache_update(port->device, port->number);
	if (changes && follower)
		follower(port->device, port->number, changes & CHANGED_TABLES);
}

void mad_follow_ports(void (*follow)(struct ib_device *device, u32 port,
				     bool tables))
{
	follower = follow;
}

int mad_open_subnet(void)
{
	struct mad_port *port;

	LIST_FOREACH(port, &ports, link) {
		int err;

		if (port->has_qp0 ||
		    rdma_protocol_roce(port->device, port->number))
			continue;
		err = qps_add_qp0(port->qps);
		if (err)
			return err;
		port->has_qp0 = true;
		INIT_IB_EVENT_HANDLER(&port->events, port->device, note_change);
		ib_register_event_handler(&port->events);
	}
	return 0;
}

int mad_mark_manager(struct ib_device *device, u32 port, bool is_manager)
{
	struct ib_port_modify change = {
		.set_port_cap_mask = is_manager ? IB_UVERBS_PCF_SM : 0,
		.clr_port_cap_mask = is_manager ? 0 : IB_UVERBS_PCF_SM,
	};

	find_port(device, port)->changes |= CHANGED_INFO;
	return device->ops.modify_port(device, port, 0, &change);
}

int mad_check_address(struct mad_address *to)
{
	struct ib_global_route *route = &to->ah.grh;
	const u32 port = to->ah.port_num;
	const int gids = to->device->gid_tables[port - 1].size;
	u16 pkey;

	if (!to->subnet &&
	    ib_get_cached_pkey(to->device, port, to->pkey_index, &pkey))
		return -EINVAL;
	if (to->ah.ah_flags & IB_AH_GRH) {
		route->sgid_attr =
			ib_get_cached_gid(to->device, port, route->sgid_index);
		if (!route->sgid_attr)
			return route->sgid_index < gids ? -ENODATA : -EINVAL;
	}
	return qps_check_path(port_of(to)->qps, &to->ah);
}

void mad_send(const struct mad_address *to, const struct ib_mad *mad)
{
	struct queued_mad *queued = kmalloc(sizeof(*queued), GFP_KERNEL);
	struct mad_port *port = port_of(to);
	enum smi_way way;

	if (!queued)
		return;
	queued->to = *to;
	queued->mad = *mad;
	way = smi_depart(&queued->mad, port->number);
	if (way == SMI_NOWHERE) {
		kfree(queued);
		return;
	}
	queued->is_local = to->subnet && way == SMI_LOCAL;
	STAILQ_INSERT_TAIL(&port->queue, queued, link);
	port->queued++;
}

bool mad_is_congested(const struct mad_address *at)
{
	return port_of(at)->queued >= CONGESTED;
}

void mad_reply(const struct mad_receive *request, const struct ib_mad *mad)
{
	if (!mad_is_congested(&request->from))
		mad_send(&request->from, mad);
}

static void try_again(struct timer *timer)
{
	struct mad_request *request =
		container_of(timer, struct mad_request, timer);

	if (!request->retries_left) {
		request->timed_out(request);
		return;
	}
	request->retries_left--;
	mad_send(&request->to, &request->mad);
	timer_set(timer, request->wait_ms, try_again);
}

void mad_request_extend(struct mad_request *request, u32 timeout_ms)
{
	request->wait_ms = timeout_ms;
	timer_set(&request->timer, timeout_ms, try_again);
}

void mad_request_start(struct mad_request *request,
		       void (*timed_out)(struct mad_request *request))
{
	request->timed_out = timed_out;
	request->retries_left = request->retries;
	mad_send(&request->to, &request->mad);
	mad_request_extend(request, request->timeout_ms);
}

void mad_request_cancel(struct mad_request *request)
{
	timer_cancel(&request->timer);
}

/* The firmware's agents keep the port's counters, for one. */
static bool driver_takes(const struct mad_receive *received)
{
	struct ib_device *device = received->from.device;
	u16 pkey_index = received->from.pkey_index;
	size_t size = sizeof(struct ib_mad);
	struct ib_mad reply = {};
	int result = device->ops.process_mad(
		device, 0, received->from.ah.port_num, received->wc,
		received->grh, received->mad, &reply, &size, &pkey_index);

	/* No event tells of a port that is armed, for one. */
	if (received->from.subnet &&
	    received->mad->mad_hdr.method == IB_MGMT_METHOD_SET)
		port_of(&received->from)->changes |= CHANGED_INFO;
	if (result & IB_MAD_RESULT_REPLY)
		mad_reply(received, &reply);
	return result & (IB_MAD_RESULT_REPLY | IB_MAD_RESULT_CONSUMED);
}

static void refuse(const struct mad_receive *request)
{
	struct ib_mad reply = *request->mad;

	reply.mad_hdr.method = IB_MGMT_METHOD_GET_RESP;
	reply.mad_hdr.status = cpu_to_be16(STATUS_UNSUPPORTED);
	if (reply.mad_hdr.mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE)
		reply.mad_hdr.status |= IB_SMP_DIRECTION;
	mad_reply(request, &reply);
}

static void dispatch(const struct mad_receive *received)
{
	const struct ib_mad_hdr *header = &received->mad->mad_hdr;
	struct mad_agent *agent;

	if (header->base_version != IB_MGMT_BASE_VERSION ||
	    class_is_subnet(header->mgmt_class) != received->from.subnet ||
	    driver_takes(received))
		return;
	agent = mad_find_agent(received);
	if (agent)
		agent->receive(agent, received);
	else if (header->method == IB_MGMT_METHOD_GET ||
		 header->method == IB_MGMT_METHOD_SET)
		refuse(received);
}

static void arrive(const struct mad_receive *received)
{
	struct mad_receive routed = *received;
	struct ib_mad mad = *received->mad;

	routed.mad = &mad;
	if (smi_arrive(&mad, received->from.ah.port_num))
		dispatch(&routed);
}

static void loop_back(const struct queued_mad *queued)
{
	struct mad_receive received = { .mad = &queued->mad,
					.from = queued->to };

	received.from.qpn = MFHCA_QP0;
	received.from.ah.ib.dlid = MFHCA_PERMISSIVE_LID;
	dispatch(&received);
}

static void dequeue(struct mad_port *port)
{
	struct queued_mad *first = STAILQ_FIRST(&port->queue);

	STAILQ_REMOVE_HEAD(&port->queue, link);
	port->queued--;
	kfree(first);
}

/* Returns whether any stayed in the node, and so brings no completion. */
static bool send_queued(struct mad_port *port)
{
	const struct queued_mad *first;

	while ((first = STAILQ_FIRST(&port->queue))) {
		if (first->is_local) {
			loop_back(first);
			dequeue(port);
			return true;
		}
		if (!qps_send(port->qps, &first->to, &first->mad))
			break;
		dequeue(port);
	}
	return false;
}

/*
 * Every port is polled before any sends more. So however many MADs are queued,
 * the fabric's own never find a QP with no receive posted.
 */
bool mad_run_ports(void)
{
	struct mad_port *port;
	bool busy = false;

	LIST_FOREACH(port, &ports, link) {
		follow_changes(port);
		busy |= send_queued(port);
	}
	LIST_FOREACH(port, &ports, link)
		busy |= qps_poll(port->qps, arrive);
	return busy;
}

void mad_arm_ports(void)
{
	struct mad_port *port;

	LIST_FOREACH(port, &ports, link)
		qps_arm(port->qps);
}

static int open_port(struct ib_device *device, u32 number,
		     void (*interrupt)(struct ib_cq *cq, void *unused))
{
	struct mad_port *port = kmalloc(sizeof(*port), GFP_KERNEL);
	struct mad_qps *qps = port ? qps_open(device, number, interrupt) :
				     ERR_PTR(-ENOMEM);

	if (!port || IS_ERR(qps)) {
		kfree(port);
		return PTR_ERR(qps);
	}
	*port = (struct mad_port){ .device = device,
				   .number = number,
				   .qps = qps };
	wake_worker = interrupt;
	STAILQ_INIT(&port->queue);
	LIST_INSERT_HEAD(&ports, port, link);
	return 0;
}

int mad_open_ports(struct ib_device *const *devices, unsigned int count,
		   void (*interrupt)(struct ib_cq *cq, void *unused))
{
	int err = 0;

	for (unsigned int i = 0; i < count; i++)
		for (u32 port = 1; !err && port <= devices[i]->phys_port_cnt;
		     port++)
			err = open_port(devices[i], port, interrupt);
	if (err)
		mad_close_ports();
	return err;
}

void mad_close_ports(void)
{
	struct mad_port *port;

	while ((port = LIST_FIRST(&ports))) {
		LIST_REMOVE(port, link);
		while (port->queued)
			dequeue(port);
		if (port->has_qp0)
			ib_unregister_event_handler(&port->events);
		qps_close(port->qps);
		kfree(port);
	}
}
