// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <netdb.h>
#include <poll.h>
#include <sched.h>
#include <time.h>

#include "fixture.h"

#define MOST_IDS 64
#define DEPTH	 8

struct rdma_event_channel *server_channel, *client_channel;
uint8_t pattern[255];

static struct rdma_cm_id *ids[MOST_IDS];

static void replace(struct rdma_cm_id *old, struct rdma_cm_id *new)
{
	int i = 0;

	while (ids[i] != old)
		assert_true(++i < MOST_IDS);
	ids[i] = new;
}

/* The last receive that expect_message() posted in this process. */
static uint8_t arrived[2 * sizeof(pattern)];
static struct ibv_mr *sink;

static void fill_pattern(void)
{
	for (size_t i = 0; i < sizeof(pattern); i++)
		pattern[i] = i + 1;
}

int set_up(void **state)
{
	fill_pattern();
	server_channel = on_wire ? open_far_channel() :
				   rdma_create_event_channel();
	client_channel = rdma_create_event_channel();
	return !server_channel || !client_channel;
}

int tear_down(void **state)
{
	for (int i = 0; i < MOST_IDS; i++)
		if (ids[i])
			destroy(ids[i]);
	if (on_wire)
		close_far_channel();
	else
		rdma_destroy_event_channel(server_channel);
	rdma_destroy_event_channel(client_channel);
	return 0;
}

union address parse_address(const char *text)
{
	const struct addrinfo hints = { .ai_flags = AI_NUMERICHOST };
	union address address = { .ib = {} };
	struct addrinfo *found;

	assert_int_equal(getaddrinfo(text, NULL, &hints, &found), 0);
	memcpy(&address, found->ai_addr, found->ai_addrlen);
	freeaddrinfo(found);
	return address;
}

union address local_address(int family)
{
	const char *name = family == AF_INET ? "MFHCA_TEST_ADDRESS" :
					       "MFHCA_TEST_ADDRESS6";

	if (!getenv(name))
		fail_msg("%s is not set", name);
	return parse_address(getenv(name));
}

union address server_address(void)
{
	return on_wire ? parse_address(getenv("MFHCA_TEST_FAR_ADDRESS")) :
			 local_address(AF_INET);
}

union address neighbour(void)
{
	union address address = local_address(AF_INET);

	address.ip4.sin_addr.s_addr =
		htobe32(be32toh(address.ip4.sin_addr.s_addr) + 1);
	return address;
}

union address address_of(struct rdma_cm_id *id)
{
	return *(union address *)rdma_get_local_addr(id);
}

/* Both versions of IP keep the port in the same place. */
union address with_port(union address address, __be16 port)
{
	address.ip4.sin_port = port;
	return address;
}

void assert_same_host(const struct sockaddr *a, const struct sockaddr *b)
{
	const union address *first = (void *)a, *second = (void *)b;

	assert_int_equal(a->sa_family, b->sa_family);
	if (a->sa_family == AF_INET)
		assert_int_equal(first->ip4.sin_addr.s_addr,
				 second->ip4.sin_addr.s_addr);
	else
		assert_memory_equal(&first->ip6.sin6_addr,
				    &second->ip6.sin6_addr,
				    sizeof(struct in6_addr));
}

struct creation {
	enum rdma_port_space space;
	struct rdma_cm_id *id;
};

static int do_create(struct rdma_event_channel *channel, void *argument)
{
	struct creation *call = argument;

	if (rdma_create_id(channel, &call->id, NULL, call->space))
		return -1;
	call->id = for_test(call->id);
	return 0;
}

struct rdma_cm_id *new_id(struct rdma_event_channel *channel,
			  enum rdma_port_space space)
{
	struct creation call = { .space = space };

	assert_ok(run_on_channel(channel, do_create, &call, sizeof(call)));
	replace(NULL, call.id);
	return call.id;
}

static int do_destroy(struct rdma_cm_id *id, void *unused)
{
	forget_id(id);
	if (id->qp)
		rdma_destroy_qp(id);
	return rdma_destroy_id(id);
}

void destroy(struct rdma_cm_id *id)
{
	replace(id, NULL);
	assert_ok(run_on(id, do_destroy, NULL, 0));
}

static int do_bind(struct rdma_cm_id *id, void *address)
{
	return rdma_bind_addr(id, address);
}

int bind_to(struct rdma_cm_id *id, union address address)
{
	return ON(id, do_bind, address);
}

int set_flag(struct rdma_cm_id *id, int option, int value)
{
	return rdma_set_option(id, RDMA_OPTION_ID, option, &value,
			       sizeof(value));
}

static int do_add_qp(struct rdma_cm_id *id, void *unused)
{
	struct ibv_qp_init_attr attr = {
		.qp_type = id->qp_type,
		.cap = { DEPTH, DEPTH, 1, 1, 0 },
		.sq_sig_all = true,
	};

	return rdma_create_qp(id, NULL, &attr);
}

void add_qp(struct rdma_cm_id *id)
{
	assert_ok(run_on(id, do_add_qp, NULL, 0));
}

static int do_query_port(struct rdma_cm_id *id, void *port)
{
	return ibv_query_port(id->verbs, id->port_num, port);
}

bool on_ethernet(struct rdma_cm_id *id)
{
	struct ibv_port_attr port = {};

	assert_ok(ON(id, do_query_port, port));
	return port.link_layer == IBV_LINK_LAYER_ETHERNET;
}

union ibv_gid mapped_gid(union address address)
{
	union ibv_gid gid = { .raw = { [10] = 0xff, 0xff } };

	if (address.any.sa_family == AF_INET)
		memcpy(&gid.raw[12], &address.ip4.sin_addr, sizeof(in_addr_t));
	else
		memcpy(&gid, &address.ip6.sin6_addr, sizeof(gid));
	return gid;
}

static int do_query_qp(struct rdma_cm_id *id, void *attr)
{
	struct ibv_qp_init_attr init;

	return ibv_query_qp(id->qp, attr, IBV_QP_STATE, &init);
}

struct ibv_qp_attr query_qp(struct rdma_cm_id *id)
{
	struct ibv_qp_attr attr = {};

	assert_int_equal(ON(id, do_query_qp, attr), 0);
	return attr;
}

static int do_poll(struct rdma_event_channel *channel, void *timeout_ms)
{
	struct pollfd file = { .fd = channel->fd, .events = POLLIN };

	return poll(&file, 1, *(int *)timeout_ms) == 1 &&
	       file.revents == POLLIN;
}

bool has_event(struct rdma_event_channel *channel, int timeout_ms)
{
	return run_on_channel(channel, do_poll, &timeout_ms,
			      sizeof(timeout_ms));
}

/* Returns its type. */
static int take_event(struct rdma_event_channel *channel, void *argument)
{
	struct event *event = argument;
	enum rdma_cm_event_type type;
	struct rdma_cm_event *raw;

	assert_ok(rdma_get_cm_event(channel, &raw));
	type = raw->event;
	*event = (struct event){ .id = for_test(raw->id),
				 .listener = for_test(raw->listen_id),
				 .status = raw->status,
				 .conn = raw->param.conn,
				 .ud = raw->param.ud };
	if (event->conn.private_data_len)
		memcpy(event->data, event->conn.private_data,
		       event->conn.private_data_len);
	assert_ok(rdma_ack_cm_event(raw));
	return type;
}

struct event await_status(struct rdma_event_channel *channel,
			  enum rdma_cm_event_type type, int status)
{
	enum rdma_cm_event_type got;
	struct event event = {};

	if (!has_event(channel, PATIENCE_MS))
		fail_msg("no %s", rdma_event_str(type));
	got = run_on_channel(channel, take_event, &event, sizeof(event));
	if (got == RDMA_CM_EVENT_CONNECT_REQUEST)
		replace(NULL, event.id);
	if (got != type || event.status != status)
		fail_msg("%s (%d), not %s (%d)", rdma_event_str(got),
			 event.status, rdma_event_str(type), status);
	return event;
}

void assert_data(const struct event *event, size_t size, size_t room)
{
	uint8_t expected[sizeof(event->data)] = {};

	memcpy(expected, pattern, size);
	assert_int_equal(event->conn.private_data_len, room);
	assert_memory_equal(event->data, expected, room);
}

struct rdma_cm_id *listen_on(union address address, enum rdma_port_space space,
			     int backlog)
{
	struct rdma_cm_id *id = new_id(server_channel, space);

	assert_ok(bind_to(id, address));
	assert_ok(rdma_listen(id, backlog));
	return id;
}

struct rdma_cm_id *route_to(union address address, enum rdma_port_space space)
{
	struct rdma_cm_id *id = new_id(client_channel, space);

	assert_ok(rdma_resolve_addr(id, NULL, &address.any, PATIENCE_MS));
	assert_ptr_equal(await(client_channel, ADDR_RESOLVED).id, id);
	assert_ok(rdma_resolve_route(id, PATIENCE_MS));
	assert_ptr_equal(await(client_channel, ROUTE_RESOLVED).id, id);
	return id;
}

struct rdma_conn_param offer(size_t size)
{
	return (struct rdma_conn_param){ .private_data = pattern,
					 .private_data_len = size,
					 .responder_resources = 1,
					 .initiator_depth = 1,
					 .retry_count = 7,
					 .rnr_retry_count = 7 };
}

struct rdma_cm_id *call(union address address, enum rdma_port_space space)
{
	struct rdma_cm_id *id = route_to(address, space);

	add_qp(id);
	assert_ok(rdma_connect(id, NULL));
	return id;
}

struct pair routed_pair(enum rdma_port_space space)
{
	struct pair pair = { .listener =
				     listen_on(server_address(), space, 0) };

	pair.client = route_to(address_of(pair.listener), space);
	add_qp(pair.client);
	return pair;
}

struct pair requested_pair(enum rdma_port_space space)
{
	struct pair pair = routed_pair(space);

	assert_ok(rdma_connect(pair.client, NULL));
	pair.server = await(server_channel, CONNECT_REQUEST).id;
	add_qp(pair.server);
	return pair;
}

void complete_connection(struct pair *pair)
{
	assert_ok(rdma_accept(pair->server, NULL));
	assert_ptr_equal(await(pair->client->channel, ESTABLISHED).id,
			 pair->client);
	assert_ptr_equal(await(pair->server->channel, ESTABLISHED).id,
			 pair->server);
}

struct pair connected_pair(void)
{
	struct pair pair = requested_pair(RDMA_PS_TCP);

	complete_connection(&pair);
	return pair;
}

struct ibv_wc await_completion(struct ibv_cq *cq)
{
	time_t deadline = time(NULL) + PATIENCE_MS / 1000;
	struct ibv_wc wc;
	int count;

	while (!(count = ibv_poll_cq(cq, 1, &wc)) && time(NULL) < deadline)
		sched_yield();
	assert_int_equal(count, 1);
	return wc;
}

static int post_receive(struct rdma_cm_id *id, void *size)
{
	memset(arrived, 0, sizeof(arrived));
	sink = rdma_reg_msgs(id, arrived, *(size_t *)size);
	assert_non_null(sink);
	return rdma_post_recv(id, NULL, arrived, sink->length, sink);
}

void expect_message(struct rdma_cm_id *id, size_t size)
{
	assert_true(size <= sizeof(arrived));
	assert_ok(ON(id, post_receive, size));
}

static int check_message(struct rdma_cm_id *id, void *argument)
{
	struct ibv_wc *wc = argument;

	fill_pattern();
	*wc = await_completion(id->qp->recv_cq);
	assert_int_equal(wc->status, 0);
	assert_memory_equal(arrived + sink->length - sizeof(pattern), pattern,
			    sizeof(pattern));
	return rdma_dereg_mr(sink);
}

struct ibv_wc await_message(struct rdma_cm_id *id)
{
	struct ibv_wc wc = {};

	assert_ok(ON(id, check_message, wc));
	return wc;
}

static int send_pattern(struct rdma_cm_id *id, void *unused)
{
	struct ibv_mr *source = rdma_reg_msgs(id, pattern, sizeof(pattern));

	fill_pattern();
	assert_non_null(source);
	assert_ok(
		rdma_post_send(id, NULL, pattern, sizeof(pattern), source, 0));
	assert_int_equal(await_completion(id->qp->send_cq).status, 0);
	return rdma_dereg_mr(source);
}

void assert_carries(struct rdma_cm_id *from, struct rdma_cm_id *to)
{
	expect_message(to, sizeof(pattern));
	assert_ok(run_on(from, send_pattern, NULL, 0));
	await_message(to);
}
