// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <linux/jiffies.h>
#include <mfhca/hw/packet.h>
#include <stdlib.h>

#include "embedded.h"
#include "fabric/fabric.h"
#include "mad/mad.h"
#include "mad/worker.h"
#include "rig.h"

#define ROOM 16384 /* for ids, and for what has not been looked at */

bool ethernet;
const struct endpoint *near, *far;
struct mad_address peer_route;
struct ib_wc peer_wc;
struct rdma_ah_attr peer_way_back;
unsigned int backlog;

static struct fabric *fabric;
static struct ib_device *devices[2];
static struct mad_qps *peer, *stranger;
static struct embedded_usage at_rest;
static unsigned long now;

static struct cma_id *ids[ROOM];
static struct ib_mad mads[ROOM];
static struct cma_event events[ROOM];
static size_t id_count, mads_in, mads_out, events_in, events_out;

/* Cuts the peer's next send short. */
static typeof(*devices[0]->ops.post_send) *real_post_send;
static size_t send_size = sizeof(struct ib_mad);

typeof(read_jiffies) __wrap_read_jiffies;

unsigned long __wrap_read_jiffies(void)
{
	return now;
}

static int post_part(struct ib_qp *qp, const struct ib_send_wr *wr,
		     const struct ib_send_wr **refused)
{
	wr->sg_list->length = send_size;
	return real_post_send(qp, wr, refused);
}

static void peer_hears(const struct mad_receive *received)
{
	assert_true(mads_in - mads_out < ROOM);
	mads[mads_in++ % ROOM] = *received->mad;
	peer_wc = *received->wc;
	peer_way_back = received->from.ah;
}

static void stranger_hears(const struct mad_receive *received)
{
}

static bool note_event(struct cma_id *id, const struct cma_event *event)
{
	if (event->request && !backlog)
		return false;
	if (event->request) {
		assert_true(id_count < ROOM);
		ids[id_count++] = event->request;
		backlog--;
	}
	assert_true(events_in - events_out < ROOM);
	events[events_in++ % ROOM] = *event;
	return true;
}

static void settle(void)
{
	mad_lock();
	mad_unlock();
	qps_poll(peer, peer_hears);
	qps_poll(stranger, stranger_hears);
}

static const struct endpoint *endpoint_of(struct ib_device *device, u8 port)
{
	union ib_gid gid;

	/* On Ethernet, that is the port's IPv4 address with RoCE v2. */
	assert_int_equal(
		device->ops.query_gid(device, port, ethernet ? 3 : 0, &gid), 0);
	return endpoint_with_gid(&gid);
}

static struct mad_address route_from(const struct endpoint *from)
{
	const struct path_record path = path_between(from, near);
	const struct path_source source = endpoint_source(from);

	return (struct mad_address){ .device = from->device,
				     .ah = path_to_ah_attr(&source, &path),
				     .qpn = MFHCA_QP1 };
}

/* As the daemon does, on a machine that has nothing else. */
static void give_loopback_addresses(void)
{
	const struct ib_gid_attr addresses[] = {
		{ .gid.raw = { [10] = 0xff, 0xff, 127, 0, 0, 1 } },
		{ .gid.raw = { [15] = 1 } },
	};

	embedded_set_addresses(devices[0], addresses, ARRAY_SIZE(addresses));
}

int rig_start(void **state)
{
	const struct card_model *model =
		card_model_named(getenv("MFHCA_TEST_CARD") ?: "connectx");
	struct fabric_config config = {
		.pci_devices = { model->pci_device, model->pci_device },
		.cards = 2,
		.ports = 2,
		.ethernet =
			!strcmp(getenv("MFHCA_TEST_LINK") ?: "", "ethernet"),
		.strict = true,
	};

	ethernet = config.ethernet;
	fabric = fabric_create(&config);
	assert_non_null(fabric);
	for (int i = 0; i < 2; i++) {
		devices[i] = embedded_probe(fabric, i);
		assert_false(IS_ERR(devices[i]));
	}
	if (ethernet)
		give_loopback_addresses();
	assert_int_equal(mad_start(devices, 1), 0);
	assert_int_equal(cma_start(devices, 2), 0);
	peer = qps_open(devices[1], 1, NULL);
	stranger = qps_open(devices[1], 2, NULL);
	assert_false(IS_ERR(peer) || IS_ERR(stranger));
	real_post_send = devices[1]->ops.post_send;
	devices[1]->ops.post_send = post_part;
	near = endpoint_of(devices[0], 1);
	far = endpoint_of(devices[1], 1);
	at_rest = embedded_usage();
	return 0;
}

int rig_stop(void **state)
{
	qps_close(peer);
	qps_close(stranger);
	cma_stop();
	mad_stop();
	for (int i = 0; i < 2; i++)
		embedded_remove(devices[i]);
	fabric_destroy(fabric);
	return 0;
}

int rig_set_up(void **state)
{
	peer_route = route_from(far);
	backlog = ROOM;
	return 0;
}

int rig_tear_down(void **state)
{
	size_t unheard;

	settle();
	unheard = mads_in - mads_out + events_in - events_out;
	while (id_count)
		destroy(ids[id_count - 1]);
	for (settle(); timers_next_deadline() != NO_DEADLINE; settle()) {
		now = timers_next_deadline();
		mads_out = mads_in;
	}
	mads_out = mads_in;
	events_out = events_in;

	assert_int_equal(unheard, 0);
	assert_int_equal(embedded_usage().allocations, at_rest.allocations);
	assert_int_equal(embedded_usage().pages, at_rest.pages);
	assert_int_equal(embedded_usage().warnings, 0);
	assert_int_equal(fabric_audit(fabric, 0).violations, 0);
	/* None of this is a program's traffic. */
	assert_int_equal(fabric_traffic(fabric).packets, 0);
	return 0;
}

void put(struct ib_mad *mad, size_t offset, size_t size, u64 value)
{
	for (; size--; value >>= 8)
		mad->data[offset + size] = value;
}

u64 get(const struct ib_mad *mad, size_t offset, size_t size)
{
	u64 value = 0;

	while (size--)
		value = value << 8 | mad->data[offset++];
	return value;
}

struct ib_mad message(enum attribute attribute, u64 tid, u32 first, u32 second)
{
	/* Base version, class, class version, and the method Send. */
	u8 header[24] = { 1, 7, 2, 3, [17] = attribute };
	struct ib_mad mad = {};

	for (int i = 0; i < 8; i++)
		header[8 + i] = tid >> (56 - 8 * i);
	memcpy(&mad, header, sizeof(header));
	put(&mad, 0, 4, first);
	put(&mad, 4, 4, second);
	return mad;
}

static void put_ip_header(struct ib_mad *mad, size_t offset)
{
	put(mad, offset + 1, 1, 0x40);
	put(mad, offset + 2, 2, PEER_PORT);
	put(mad, offset + 16, 4, 0xc0000209);
	put(mad, offset + 32, 4, INADDR_LOOPBACK);
}

struct ib_mad peer_req(void)
{
	struct ib_mad mad = message(REQ, PEER_TID, PEER_ID, 0);

	put(&mad, 8, 8, TCP_SERVICE);
	put(&mad, 16, 8, PEER_GUID);
	put(&mad, 32, 3, PEER_QPN);
	put(&mad, 43, 1, 20 << 3);
	put(&mad, 44, 3, PEER_PSN);
	put(&mad, 47, 1, 18 << 3);
	put(&mad, 48, 2, 0xffff);
	put(&mad, 50, 1, IB_MTU_1024 << 4);
	put(&mad, 51, 1, PEER_RETRIES << 4);
	put(&mad, 52, 2, ethernet ? 0xffff : far->lid);
	put(&mad, 54, 2, ethernet ? 0xffff : near->lid);
	memcpy(mad.data + 56, &far->gid, sizeof(far->gid));
	memcpy(mad.data + 72, &near->gid, sizeof(near->gid));
	put(&mad, 93, 1, ethernet ? 64 : 0);
	put(&mad, 94, 1, ethernet ? 0 : 0x08);
	put(&mad, 95, 1, 17 << 3);
	put_ip_header(&mad, 140);
	return mad;
}

struct ib_mad peer_sidr_req(void)
{
	struct ib_mad mad = message(SIDR_REQ, PEER_TID, PEER_ID, 0xffff0000);

	put(&mad, 8, 8, UDP_SERVICE);
	put_ip_header(&mad, 16);
	return mad;
}

struct ib_mad peer_rep(const struct ib_mad *req)
{
	struct ib_mad mad = message(REP, tid_of(req), PEER_ID, get(req, 0, 4));

	put(&mad, 12, 3, PEER_QPN);
	put(&mad, 20, 3, PEER_PSN);
	put(&mad, 28, 8, PEER_GUID);
	return mad;
}

struct ib_mad peer_dreq(const struct end *end)
{
	struct ib_mad mad = message(DREQ, PEER_TID + 1, PEER_ID, end->comm_id);

	put(&mad, 8, 3, OWN_QPN);
	return mad;
}

void peer_sends(struct ib_mad mad)
{
	settle();
	assert_true(qps_send(peer, &peer_route, &mad));
	settle();
}

void peer_sends_part(struct ib_mad mad, size_t size)
{
	send_size = size;
	peer_sends(mad);
	send_size = sizeof(mad);
}

static void ignore(const struct mad_receive *received)
{
}

void peer_floods(const struct ib_mad *mad, int count)
{
	while (count--) {
		assert_true(qps_send(peer, &peer_route, mad));
		qps_poll(peer, ignore);
	}
}

void forget_mads(void)
{
	while (mad_run_ports())
		qps_poll(peer, ignore);
}

void stranger_sends(struct ib_mad mad)
{
	const struct mad_address route = route_from(endpoint_of(devices[1], 2));

	assert_true(qps_send(stranger, &route, &mad));
	settle();
}

bool next_mad(struct ib_mad *mad)
{
	settle();
	if (mads_in == mads_out)
		return false;
	*mad = mads[mads_out++ % ROOM];
	return true;
}

bool next_event(struct cma_event *event)
{
	settle();
	if (events_in == events_out)
		return false;
	*event = events[events_out++ % ROOM];
	return true;
}

struct ib_mad expect_mad(enum attribute attribute)
{
	struct ib_mad mad = {};

	assert_true(next_mad(&mad));
	assert_int_equal(be16_to_cpu(mad.mad_hdr.attr_id), attribute);
	return mad;
}

void expect_exactly(struct ib_mad expected)
{
	struct ib_mad mad;

	assert_true(next_mad(&mad));
	assert_memory_equal(&mad, &expected, sizeof(mad));
}

void expect_rej(enum ib_cm_rej_reason reason)
{
	const struct ib_mad rej = expect_mad(REJ);

	assert_int_equal(get(&rej, 10, 2), reason);
}

struct cma_event expect_status(enum cma_event_type type, int status)
{
	struct cma_event event = {};

	assert_true(next_event(&event));
	assert_int_equal(event.type, type);
	assert_int_equal(event.status, status);
	return event;
}

void expect_nothing(void)
{
	settle();
	assert_int_equal(mads_in, mads_out);
	assert_int_equal(events_in, events_out);
}

void pass_time(unsigned long ms)
{
	const unsigned long end = now + ms;

	for (settle(); now < end; settle())
		now = min(timers_next_deadline(), end);
}

/* A timer allows for the millisecond that was under way when it was set. */
void wait_out(unsigned long ms)
{
	pass_time(ms);
	expect_nothing();
	pass_time(1);
}

struct cma_id *new_id(enum rdma_ucm_port_space space, enum ib_qp_type type)
{
	assert_true(id_count < ROOM);
	ids[id_count] =
		cma_create_id(&netns_own, space, type, note_event, NULL);
	assert_non_null(ids[id_count]);
	return ids[id_count++];
}

void destroy(struct cma_id *id)
{
	size_t i = --id_count;

	while (ids[i] != id)
		i--;
	ids[i] = ids[id_count];
	cma_destroy_id(id);
}

union address loopback(int family)
{
	union address address = { .ib = { .family = family } };

	address_set_loopback(&address);
	address_set_port(&address, PORT);
	return address;
}

struct cma_id *listener_of(enum rdma_ucm_port_space space, enum ib_qp_type type)
{
	const union address address = loopback(AF_INET);
	struct cma_id *id = new_id(space, type);

	assert_int_equal(cma_bind(id, &address), 0);
	assert_int_equal(cma_listen(id), 0);
	return id;
}

struct cma_id *route_to_peer(struct cma_id *id, int family)
{
	const struct path_record path = path_between(near, far);
	const union address address = loopback(family);

	assert_int_equal(cma_resolve_addr(id, (union address){ .ib = {} },
					  &address, 1),
			 0);
	expect_event(ADDR_RESOLVED);
	/* Whatever the IP header has, the packets go by the same GID. */
	id->endpoint = near;
	assert_int_equal(cma_set_path(id, &path), 0);
	expect_event(ROUTE_RESOLVED);
	return id;
}

struct ib_qp_attr qp_attr_for(struct cma_id *id, enum ib_qp_state state)
{
	struct ib_qp_attr attr = { .qp_state = state };
	int mask;

	assert_int_equal(cma_init_qp_attr(id, &attr, &mask), 0);
	return attr;
}

static const struct ib_cm_param own_qp = { .qp_num = OWN_QPN };

struct end req_sent(void)
{
	struct end end = { .id = route_to_peer(new_id(RDMA_PS_TCP, IB_QPT_RC),
					       AF_INET) };

	assert_int_equal(cma_connect(end.id, &own_qp), 0);
	end.sent = expect_mad(REQ);
	end.comm_id = get(&end.sent, 0, 4);
	return end;
}

struct end rep_received(void)
{
	struct end end = req_sent();

	peer_sends(peer_rep(&end.sent));
	expect_event(CONNECT_RESPONSE);
	return end;
}

struct end connected(void)
{
	struct end end = rep_received();

	assert_int_equal(cma_accept(end.id, NULL), 0);
	end.sent = expect_mad(RTU);
	return end;
}

struct end req_received(void)
{
	listener_of(RDMA_PS_TCP, IB_QPT_RC);
	peer_sends(peer_req());
	return (struct end){ .id = expect_event(CONNECT_REQUEST).request };
}

struct end rep_sent(void)
{
	struct end end = req_received();

	assert_int_equal(cma_accept(end.id, &own_qp), 0);
	end.sent = expect_mad(REP);
	end.comm_id = get(&end.sent, 0, 4);
	return end;
}

struct end accepted(void)
{
	struct end end = rep_sent();

	peer_sends(message(RTU, PEER_TID, PEER_ID, end.comm_id));
	expect_event(ESTABLISHED);
	return end;
}
