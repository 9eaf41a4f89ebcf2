// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <linux/slab.h>

#include "mad.h"

#define STATUS_UNSUPPORTED 0x000c
/* A port with so many MADs queued sends only for connections that it has. */
#define CONGESTED 4096

struct queued_mad {
	STAILQ_ENTRY(queued_mad) link;
	struct mad_address to;
	struct ib_mad mad;
};

struct mad_port {
	LIST_ENTRY(mad_port) link;
	struct ib_device *device;
	u32 number;
	struct qp1 *qp1;
	STAILQ_HEAD(, queued_mad) queue;
	unsigned int queued;
};

static LIST_HEAD(, mad_port) ports;
static LIST_HEAD(, mad_agent) agents;

void mad_register_agent(struct mad_agent *agent)
{
	LIST_INSERT_HEAD(&agents, agent, link);
}

void mad_unregister_agent(struct mad_agent *agent)
{
	LIST_REMOVE(agent, link);
}

static struct mad_port *port_of(const struct mad_address *address)
{
	struct mad_port *port = LIST_FIRST(&ports);

	while (port->device != address->device ||
	       port->number != address->ah.port_num)
		port = LIST_NEXT(port, link);
	return port;
}

void mad_send(const struct mad_address *to, const struct ib_mad *mad)
{
	struct queued_mad *queued = kmalloc(sizeof(*queued), GFP_KERNEL);
	struct mad_port *port = port_of(to);

	if (!queued)
		return;
	queued->to = *to;
	queued->mad = *mad;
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

	if (result & IB_MAD_RESULT_REPLY)
		mad_reply(received, &reply);
	return result & (IB_MAD_RESULT_REPLY | IB_MAD_RESULT_CONSUMED);
}

static void refuse(const struct mad_receive *request)
{
	struct ib_mad reply = *request->mad;

	reply.mad_hdr.method = IB_MGMT_METHOD_GET_RESP;
	reply.mad_hdr.status = cpu_to_be16(STATUS_UNSUPPORTED);
	mad_reply(request, &reply);
}

static void dispatch(const struct mad_receive *received)
{
	const struct ib_mad_hdr *header = &received->mad->mad_hdr;
	const struct mad_agent *agent;

	/* Subnet management is for QP0 alone. */
	if (header->base_version != IB_MGMT_BASE_VERSION ||
	    header->mgmt_class == IB_MGMT_CLASS_SUBN_LID_ROUTED ||
	    header->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE ||
	    driver_takes(received))
		return;
	LIST_FOREACH(agent, &agents, link)
		if (agent->mgmt_class == header->mgmt_class &&
		    agent->class_version == header->class_version &&
		    agent->method == header->method)
			break;
	if (agent)
		agent->receive(received);
	else if (header->method == IB_MGMT_METHOD_GET ||
		 header->method == IB_MGMT_METHOD_SET)
		refuse(received);
}

static void dequeue(struct mad_port *port)
{
	struct queued_mad *first = STAILQ_FIRST(&port->queue);

	STAILQ_REMOVE_HEAD(&port->queue, link);
	port->queued--;
	kfree(first);
}

/*
 * Every port is polled before any sends more. So however many MADs are queued,
 * the fabric's own never find a QP1 with no receive posted.
 */
bool mad_run_ports(void)
{
	struct mad_port *port;
	bool busy = false;

	LIST_FOREACH(port, &ports, link) {
		const struct queued_mad *first;

		while ((first = STAILQ_FIRST(&port->queue)) &&
		       qp1_send(port->qp1, &first->to, &first->mad))
			dequeue(port);
	}
	LIST_FOREACH(port, &ports, link)
		busy |= qp1_poll(port->qp1, dispatch);
	return busy;
}

void mad_arm_ports(void)
{
	struct mad_port *port;

	LIST_FOREACH(port, &ports, link)
		qp1_arm(port->qp1);
}

static int open_port(struct ib_device *device, u32 number,
		     void (*interrupt)(struct ib_cq *cq, void *unused))
{
	struct mad_port *port = kmalloc(sizeof(*port), GFP_KERNEL);
	struct qp1 *qp1 = port ? qp1_open(device, number, interrupt) :
				 ERR_PTR(-ENOMEM);

	if (!port || IS_ERR(qp1)) {
		kfree(port);
		return PTR_ERR(qp1);
	}
	*port = (struct mad_port){ .device = device,
				   .number = number,
				   .qp1 = qp1 };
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
		qp1_close(port->qp1);
		kfree(port);
	}
}
