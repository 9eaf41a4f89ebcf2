/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * The fixture of the rdma_cm suite, which holds for Linux as for embedded mode.
 * MFHCA_TEST_ADDRESS and MFHCA_TEST_ADDRESS6 name two addresses of one port.
 *
 * Under tests/wire/rig.py the server's channel and its ids are on another
 * fabric. A test may then read such an id and its QP's number, and give it to
 * the functions here and to the calls that far.c wraps.
 */
#ifndef MFHCA_TESTS_CM_FIXTURE_H
#define MFHCA_TESTS_CM_FIXTURE_H

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <cmocka.h>
#include <infiniband/ib.h>
#include <rdma/rdma_verbs.h>

#include "../support/wire/far.h"

#define PATIENCE_MS 30000 /* for what must happen */
#define QUIET_MS    50 /* for what must not */

/* The status of REJECTED. */
#define REJECT_NO_SERVICE  8
#define REJECT_STALE	   10
#define REJECT_BY_CONSUMER 28

#define assert_ok(call)		  assert_int_equal((call) ? errno : 0, 0)
#define assert_errno(call, error) assert_int_equal((call) ? errno : 0, error)

union address {
	struct sockaddr any;
	struct sockaddr_in ip4;
	struct sockaddr_in6 ip6;
	struct sockaddr_ib ib;
};

/* An event that has been acknowledged, with its private data. */
struct event {
	struct rdma_cm_id *id, *listener;
	int status;
	struct rdma_conn_param conn;
	struct rdma_ud_param ud;
	uint8_t data[256];
};

struct pair {
	struct rdma_cm_id *listener, *client, *server;
};

/* The ends of a test are on these. Both are new for each test. */
extern struct rdma_event_channel *server_channel, *client_channel;
/* Private data: no byte is zero. */
extern uint8_t pattern[255];

int set_up(void **state);
/* Destroys every id that the functions here have given out. */
int tear_down(void **state);
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

union address parse_address(const char *text);
union address local_address(int family);
/* Where a server can listen. */
union address server_address(void);
/* The next IPv4 address, which must be in the subnet and silent. */
union address neighbour(void);
/* With its port. */
union address address_of(struct rdma_cm_id *id);
union address with_port(union address address, __be16 port);
void assert_same_host(const struct sockaddr *a, const struct sockaddr *b);

struct rdma_cm_id *new_id(struct rdma_event_channel *channel,
			  enum rdma_port_space space);
/* With its QP. */
void destroy(struct rdma_cm_id *id);
int bind_to(struct rdma_cm_id *id, union address address);
int set_flag(struct rdma_cm_id *id, int option, int value);
void add_qp(struct rdma_cm_id *id);
bool on_ethernet(struct rdma_cm_id *id);
/* The GID that RoCE gives an IP address. */
union ibv_gid mapped_gid(union address address);
struct ibv_qp_attr query_qp(struct rdma_cm_id *id);

bool has_event(struct rdma_event_channel *channel, int timeout_ms);
struct event await_status(struct rdma_event_channel *channel,
			  enum rdma_cm_event_type type, int status);
#define await(channel, type) await_status(channel, RDMA_CM_EVENT_##type, 0)
#define await_rejection(channel, reason) \
	await_status(channel, RDMA_CM_EVENT_REJECTED, reason)
/* That @size bytes of the pattern came, and zeros up to @room. */
void assert_data(const struct event *event, size_t size, size_t room);

struct rdma_cm_id *listen_on(union address address, enum rdma_port_space space,
			     int backlog);
struct rdma_cm_id *route_to(union address address, enum rdma_port_space space);
/* With @size bytes of the pattern. */
struct rdma_conn_param offer(size_t size);
/* The client has a QP and has called rdma_connect(). */
struct rdma_cm_id *call(union address address, enum rdma_port_space space);
/* Each goes one step further. Both ends have QPs. */
struct pair routed_pair(enum rdma_port_space space);
struct pair requested_pair(enum rdma_port_space space);
struct pair connected_pair(void);
void complete_connection(struct pair *pair);

struct ibv_wc await_completion(struct ibv_cq *cq);
/* Posts a receive of @size bytes. A process can have only one at a time. */
void expect_message(struct rdma_cm_id *id, size_t size);
/* The message must end with the pattern. */
struct ibv_wc await_message(struct rdma_cm_id *id);
/* Sends a message, and checks that it arrives. */
void assert_carries(struct rdma_cm_id *from, struct rdma_cm_id *to);

/* far.c */

/* These run @action in the owner's process, on a copy of @argument that comes
 * back. */
typedef int id_action(struct rdma_cm_id *id, void *argument);
typedef int channel_action(struct rdma_event_channel *channel, void *argument);
int run_on(struct rdma_cm_id *id, id_action *action, void *argument,
	   size_t size);
int run_on_channel(struct rdma_event_channel *channel, channel_action *action,
		   void *argument, size_t size);
#define ON(id, action, argument) \
	run_on(id, action, &(argument), sizeof(argument))

struct rdma_event_channel *open_far_channel(void);
void close_far_channel(void);
/* For an action: the id as the test is to see it, and that it is about to go.
 */
struct rdma_cm_id *for_test(struct rdma_cm_id *id);
void forget_id(struct rdma_cm_id *id);

#endif
