// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* rdma_cm's refused calls, error events and waits, and its trace. */
#include <byteswap.h>
#include <fnmatch.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "../support/capabilities.h"
#include "../cm/fixture.h"
#include "embedded/preload/librdmacm.h"

#define LINE_SIZE 1024
#define PORT	  21020

#define SAME_PLACE(ours, member, theirs, their_member)                \
	_Static_assert(offsetof(struct ours, member) ==               \
			       offsetof(struct theirs, their_member), \
		       #member)
SAME_PLACE(rdmacm_id, qp, rdma_cm_id, qp);
SAME_PLACE(rdmacm_id, port_space, rdma_cm_id, ps);
SAME_PLACE(rdmacm_id, event, rdma_cm_id, event);
SAME_PLACE(rdmacm_event, listen_id, rdma_cm_event, listen_id);
SAME_PLACE(rdmacm_event, type, rdma_cm_event, event);
SAME_PLACE(rdmacm_conn_param, initiator_depth, rdma_conn_param,
	   initiator_depth);

static FILE *log_file;
static bool is_tracing;

static int open_log(void **state)
{
	log_file = fopen(getenv("MFHCA_TEST_LOG"), "re");
	return !log_file;
}

/* The trace of the card is passed over. */
static const char *next_line(void)
{
	static char line[LINE_SIZE];

	clearerr(log_file);
	while (fgets(line, sizeof(line), log_file))
		if (!is_tracing || strstr(line, "rdma_cm: "))
			return line;
	return "";
}

static void match(const char *line, const char *words)
{
	char pattern[LINE_SIZE];

	snprintf(pattern, sizeof(pattern), "mfhca: pid %d: %s\n", getpid(),
		 words);
	if (fnmatch(pattern, line, 0))
		fail_msg("expected\n%sbut read\n%s", pattern, line);
}

/* A star stands for anything. The line must be there already. */
static void expect_line(const char *words)
{
	match(next_line(), words);
}

static void await_line(const char *words)
{
	const char *line;

	for (int ms = 0; !*(line = next_line()) && ms < PATIENCE_MS; ms++)
		usleep(1000);
	match(line, words);
}

static int skip_lines(void **state)
{
	fseek(log_file, 0, SEEK_END);
	return set_up(state);
}

/* A test fails if it leaves a line unread. Its clean-up may draw more. */
static int end_quietly(void **state)
{
	char line[LINE_SIZE];

	snprintf(line, sizeof(line), "%s", next_line());
	tear_down(state);
	assert_string_equal(line, "");
	return 0;
}

#define HEARD(test) \
	cmocka_unit_test_setup_teardown(test, skip_lines, end_quietly)
#define REFUSED(call, error, words) \
	(assert_errno(call, error), expect_line(words))

static union address at(const char *host, uint16_t port)
{
	return with_port(parse_address(host), htons(port));
}

static union address here(void)
{
	return at("127.0.0.1", PORT);
}

static void expect_rejection(union address address, int status,
			     const char *words)
{
	call(address, RDMA_PS_TCP);
	await_rejection(client_channel, status);
	expect_line(words);
}

static void a_whole_connection_gets_no_line(void **state)
{
	const struct pair pair = connected_pair();

	assert_carries(pair.client, pair.server);
	assert_ok(rdma_disconnect(pair.client));
	await(server_channel, DISCONNECTED);
	assert_ok(rdma_disconnect(pair.server));
	await(client_channel, DISCONNECTED);
	destroy(pair.client);
	destroy(pair.server);
}

static void nobody_listens(void **state)
{
	struct rdma_cm_id *id = new_id(server_channel, RDMA_PS_TCP);

	expect_rejection(
		here(), REJECT_NO_SERVICE,
		"rdma_cm: id * gets REJECTED, status 8: nobody in this fabric listens on 127.0.0.1:21020");
	assert_ok(bind_to(id, here()));
	expect_rejection(
		here(), REJECT_NO_SERVICE,
		"*:21020; id * is bound to 127.0.0.1:21020, but has not called rdma_listen");
}

static void somebody_listens_nearby(void **state)
{
	listen_on(here(), RDMA_PS_TCP, 1);
	expect_rejection(
		at("127.0.0.1", bswap_16(PORT)), REJECT_NO_SERVICE,
		"*127.0.0.1:7250; id * listens on port 21020, which is 7250 with its bytes swapped: is htons() missing?");
	expect_rejection(
		at("::1", PORT), REJECT_BY_CONSUMER,
		"*status 28: nobody * on \\[::1]:21020; id * listens only on 127.0.0.1:21020");
	call(here(), RDMA_PS_UDP);
	await_status(client_channel, RDMA_CM_EVENT_UNREACHABLE, 1);
	expect_line(
		"*gets UNREACHABLE, status 1: *; id * listens on that port of RDMA_PS_TCP");
}

static void the_peer_refuses(void **state)
{
	struct pair pair = requested_pair(RDMA_PS_TCP);

	assert_ok(rdma_reject(pair.server, NULL, 0));
	await_rejection(client_channel, REJECT_BY_CONSUMER);
	expect_line(
		"*gets REJECTED, status 28: 127.0.0.1:* has refused: by rdma_reject, *");

	REFUSED(rdma_reject(pair.server, NULL, 0), EINVAL,
		"rdma_reject: id * is spent: *");

	/* With a reason of the program's own, it needs none of ours. */
	assert_ok(rdma_reject(requested_pair(RDMA_PS_TCP).server, pattern, 1));
	await_rejection(client_channel, REJECT_BY_CONSUMER);

	pair = requested_pair(RDMA_PS_UDP);
	assert_ok(rdma_reject(pair.server, NULL, 0));
	await_status(client_channel, RDMA_CM_EVENT_UNREACHABLE, 2);
	expect_line("*gets UNREACHABLE, status 2: 127.0.0.1:* has refused: *");
}

static void a_withdrawn_request_shows_in_the_accept(void **state)
{
	const struct pair pair = requested_pair(RDMA_PS_TCP);

	destroy(pair.client);
	REFUSED(rdma_accept(pair.server, NULL), EINVAL,
		"rdma_init_qp_attr: id *: the peer has withdrawn its request, *");
	/* When two ends connect at once, libfabric does this. */
	assert_errno(rdma_reject(pair.server, NULL, 0), EINVAL);
}

static void calls_out_of_turn(void **state)
{
	struct rdma_cm_id *listener = listen_on(here(), RDMA_PS_TCP, 1);
	struct rdma_cm_id *id = new_id(client_channel, RDMA_PS_TCP);
	struct rdma_conn_param param = offer(0);
	union address address = here();

	REFUSED(rdma_disconnect(id), EINVAL,
		"rdma_disconnect: the id has no device: *");
	assert_ok(rdma_resolve_addr(id, NULL, &address.any, PATIENCE_MS));
	await(client_channel, ADDR_RESOLVED);
	REFUSED(rdma_connect(id, &param), EINVAL,
		"rdma_connect: id * has resolved its address, but no route; call it once, after rdma_resolve_route *");
	REFUSED(rdma_resolve_route(id, 0), EINVAL,
		"rdma_resolve_route: id *: timeout_ms is 0");
	REFUSED(rdma_listen(id, 1), EINVAL,
		"rdma_listen: id * has resolved *; that takes a new id, *");
	REFUSED(rdma_disconnect(id), EINVAL,
		"rdma_disconnect: id *; there is no connection to end");
	REFUSED(rdma_establish(id), EINVAL,
		"rdma_establish: id *; * CONNECT_RESPONSE");
	REFUSED(rdma_accept(listener, &param), EINVAL,
		"rdma_accept: id * is a listener; call it once, for the new id that is in the event CONNECT_REQUEST");
	REFUSED(rdma_reject(listener, NULL, 0), EINVAL,
		"rdma_reject: id * is a listener; *");
	REFUSED(bind_to(listener, address), EINVAL,
		"rdma_bind_addr: id * is a listener; an id is bound once, *");
	REFUSED(rdma_get_request(listener, &id), EINVAL,
		"rdma_get_request: the listener was created with a channel, *");
}

static void depths_over_the_limit(void **state)
{
	struct pair pair = routed_pair(RDMA_PS_TCP);
	struct rdma_conn_param param = offer(0);

	param.initiator_depth = 200;
	REFUSED(rdma_connect(pair.client, &param), EINVAL,
		"rdma_connect: initiator_depth is 200, over the limit of [1-9]*");
	pair = requested_pair(RDMA_PS_TCP);
	param = offer(0);
	param.responder_resources = 200;
	REFUSED(rdma_accept(pair.server, &param), EINVAL,
		"rdma_accept: responder_resources is 200, over the limit of [1-9]*");
}

static void too_much_private_data(void **state)
{
	struct rdma_conn_param param = offer(64);
	struct pair pair = routed_pair(RDMA_PS_TCP);

	REFUSED(rdma_connect(pair.client, &param), EINVAL,
		"rdma_connect: id *: private_data_len is 64, which is 8 over the limit of 56");
	param = offer(200);
	REFUSED(rdma_connect(routed_pair(RDMA_PS_UDP).client, &param), EINVAL,
		"rdma_connect: * 20 over the limit of 180");
	pair = requested_pair(RDMA_PS_TCP);
	REFUSED(rdma_reject(pair.server, pattern, 149), EINVAL,
		"rdma_reject: * 1 over the limit of 148");
	assert_errno(rdma_accept(pair.server, &param), EINVAL);
	expect_line("*gets REJECTED, status 28: *");
	expect_line("rdma_accept: * 4 over the limit of 196");
}

static void qps_that_are_missing_or_wrong(void **state)
{
	struct ibv_qp_init_attr attr = { .qp_type = IBV_QPT_RC,
					 .cap = { 1, 1, 1, 1, 0 } };
	struct rdma_conn_param param = offer(0);
	struct ibv_context *other;
	struct rdma_cm_id *id;
	struct ibv_pd *pd;

	listen_on(here(), RDMA_PS_TCP, 1);
	id = route_to(here(), RDMA_PS_TCP);
	REFUSED(rdma_connect(id, NULL), EINVAL,
		"rdma_connect: the id has no QP, and there is no conn_param *");
	other = ibv_open_device(id->verbs->device);
	pd = ibv_alloc_pd(other);
	REFUSED(rdma_create_qp(id, pd, &attr), EINVAL,
		"rdma_create_qp: the PD belongs to another context; *");
	ibv_dealloc_pd(pd);
	ibv_close_device(other);

	assert_ok(rdma_connect(id, &param));
	expect_line("rdma_connect: id * gives its peer QP 0: *");
	add_qp(id);
	REFUSED(rdma_create_qp(id, NULL, &attr), EINVAL,
		"rdma_create_qp: the id has a QP already, QP 0x*");
	REFUSED(rdma_establish(id), EINVAL,
		"rdma_establish: the id has a QP, *");
	assert_ok(
		rdma_accept(await(server_channel, CONNECT_REQUEST).id, &param));
	expect_line("rdma_accept: id * gives its peer QP 0: *");
	/* Both ends have claimed that one QP of the port. */
	expect_line(
		"*gets REJECTED, status 10: * still has a connection to this QP, *");
}

static void addresses_that_cannot_be_had(void **state)
{
	struct rdma_cm_id *id = new_id(client_channel, RDMA_PS_TCP);
	union address none = { .ib = {} }, six = at("::1", PORT),
		      four = at("127.0.0.1", 0);

	listen_on(here(), RDMA_PS_TCP, 1);
	REFUSED(bind_to(id, here()), EADDRINUSE,
		"rdma_bind_addr: id *: id * listens on 127.0.0.1:21020 already");
	REFUSED(bind_to(id, at("0.0.0.0", PORT)), EADDRNOTAVAIL,
		"* listens on 127.0.0.1:21020 already");
	REFUSED(bind_to(id, at("203.0.113.77", 0)), EADDRNOTAVAIL,
		"*: 203.0.113.77 is no address of this host");
	REFUSED(bind_to(id, at("fe80::1", 0)), EINVAL,
		"*: fe80::1 is link-local, and needs a sin6_scope_id");
	REFUSED(bind_to(id, none), EINVAL,
		"rdma_bind_addr: the family of the address is 0, not *");
	REFUSED(rdma_resolve_addr(id, NULL, &none.any, 1), EINVAL,
		"rdma_resolve_addr: the family of the destination is 0, *");
	assert_ok(drop_capability(CAP_NET_BIND_SERVICE));
	REFUSED(bind_to(id, at("127.0.0.1", 80)), EACCES,
		"*: port 80 is below 1024, and needs CAP_NET_BIND_SERVICE");
	REFUSED(rdma_resolve_addr(id, &four.any, &six.any, 1), EINVAL,
		"*: ::1 and its source, 127.0.0.1, are of different families");
}

static void a_gid_that_no_port_has(void **state)
{
	struct rdma_cm_id *id = new_id(client_channel, RDMA_PS_IB);
	union address address = { .ib = { .sib_family = AF_IB,
					  .sib_pkey = 0xffff } };

	memcpy(&address.ib.sib_addr,
	       &(struct in6_addr){ .s6_addr = { 0xfe, 0x80, [15] = 9 } }, 16);
	REFUSED(bind_to(id, address), ENODEV,
		"rdma_bind_addr: id *: no port has the GID fe80::9");
	assert_ok(rdma_resolve_addr(id, NULL, &address.any, PATIENCE_MS));
	await(client_channel, ADDR_RESOLVED);
	assert_ok(rdma_resolve_route(id, PATIENCE_MS));
	await_status(client_channel, RDMA_CM_EVENT_ROUTE_ERROR, -EINVAL);
	expect_line(
		"*gets ROUTE_ERROR, status -22: no port has the GID fe80::9");
}

static void options_and_groups(void **state)
{
	struct rdma_cm_id *id = new_id(client_channel, RDMA_PS_TCP), *none;
	union address group = at("239.1.2.3", 0);

	REFUSED(rdma_create_id(client_channel, &none, NULL, 6), EINVAL,
		"rdma_create_id: 0x6 is no port space, *");
	REFUSED(set_flag(id, RDMA_OPTION_ID_TOS, 1), EINVAL,
		"rdma_set_option: id *: optlen is 4, but the option's value has 1 bytes");
	/* Libraries try options, to find which there are. */
	assert_errno(set_flag(id, 99, 1), ENOSYS);
	REFUSED(rdma_join_multicast(id, &group.any, NULL), EINVAL,
		"rdma_join_multicast: id * has no address yet; *");
	assert_ok(bind_to(id, here()));
	REFUSED(set_flag(id, RDMA_OPTION_ID_REUSEADDR, 0), EINVAL,
		"rdma_set_option: id * is bound, *; set an id's options before *");
	REFUSED(rdma_join_multicast(id, &group.any, NULL), EINVAL,
		"*: multicast needs an id for datagrams, *");
	REFUSED(rdma_leave_multicast(id, &group.any), EADDRNOTAVAIL,
		"rdma_leave_multicast: the id has not joined that address");
}

static void a_request_that_is_not_answered(void **state)
{
	requested_pair(RDMA_PS_TCP);
	await_line(
		"rdma_cm: id *: its request to 127.0.0.1:* has waited for 2 seconds: the listening program has called neither *");
	await_line(
		"rdma_cm: id *: the request from 127.0.0.1:* to 127.0.0.1:* has waited for 2 seconds: the listening program has called neither rdma_accept nor rdma_reject");
}

static void requests_that_are_not_fetched(void **state)
{
	listen_on(here(), RDMA_PS_TCP, 1);
	call(here(), RDMA_PS_TCP);
	call(here(), RDMA_PS_TCP);
	await_line(
		"* 2 seconds: the listening program has not got it with rdma_get_cm_event");
	await_line(
		"* 2 seconds: the listening program has not got it with rdma_get_cm_event");
	await_line(
		"*: its request to 127.0.0.1:21020 has waited for 2 seconds: the listener's backlog is full");
}

static void a_look_up_that_finds_the_backlog_full(void **state)
{
	listen_on(here(), RDMA_PS_UDP, 1);
	call(here(), RDMA_PS_UDP);
	call(here(), RDMA_PS_UDP);
	await_status(client_channel, RDMA_CM_EVENT_UNREACHABLE, 2);
	expect_line(
		"*status 2: the backlog of the listener on 127.0.0.1:21020 is full");
}

static void a_group_that_is_none(void **state)
{
	struct rdma_cm_id *id = new_id(client_channel, RDMA_PS_UDP);
	union address group = { .ib = { .sib_family = AF_IB } };

	group.ib.sib_addr.sib_raw[0] = 0x20;
	assert_ok(bind_to(id, here()));
	assert_ok(rdma_join_multicast(id, &group.any, NULL));
	await_status(client_channel, RDMA_CM_EVENT_MULTICAST_ERROR, -EINVAL);
	expect_line(
		"*gets MULTICAST_ERROR, status -22: 2000:: is no multicast GID");
	assert_ok(rdma_leave_multicast(id, &group.any));
}

static void mfhca(const char *command)
{
	/* NOLINTNEXTLINE(cert-env33-c) */
	assert_int_equal(system(command), 0);
}

static void a_request_over_a_link_that_is_down(void **state)
{
	const struct pair pair = routed_pair(RDMA_PS_TCP);

	mfhca("'" MFHCA_COMMAND "' link down");
	await_line("port 1 of mfhca0 is down; *");
	assert_ok(rdma_connect(pair.client, NULL));
	await_line("* 2 seconds: it has not arrived; is a link down?");
	mfhca("'" MFHCA_COMMAND "' link up");
}

static void a_reply_that_is_not_fetched(void **state)
{
	assert_ok(rdma_accept(requested_pair(RDMA_PS_TCP).server, NULL));
	await_line(
		"rdma_cm: id *: the reply from 127.0.0.1:* has waited for 2 seconds: *");
}

static void refusals_that_libraries_provoke(void **state)
{
	REFUSED(set_flag(new_id(client_channel, RDMA_PS_TCP), 99, 1), ENOSYS,
		"rdma_set_option: id *: level 0 has no option 99");
	REFUSED(rdma_notify(connected_pair().server, IBV_EVENT_COMM_EST),
		EISCONN, "rdma_notify: id *: *already connected");
	assert_ok(rdma_reject(requested_pair(RDMA_PS_TCP).server, pattern, 1));
	expect_line(
		"*status 28: * has refused, with its reason in the private data");
}

/* The repeats take more than a minute. */
static void a_disconnection_that_is_not_answered(void **state)
{
	assert_ok(rdma_disconnect(connected_pair().client));
	assert_true(has_event(client_channel, 4 * PATIENCE_MS));
	expect_line(
		"*gets DISCONNECTED, status -110: 127.0.0.1:* has not answered with an rdma_disconnect of its own");
}

static void *destroy_id(void *id)
{
	return rdma_destroy_id(id) ? NULL : id;
}

static void a_destroy_that_waits_for_an_event(void **state)
{
	union address address = here();
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;
	pthread_t thread;
	void *result;

	assert_ok(rdma_create_id(client_channel, &id, NULL, RDMA_PS_TCP));
	assert_ok(rdma_resolve_addr(id, NULL, &address.any, PATIENCE_MS));
	assert_ok(rdma_get_cm_event(client_channel, &event));
	assert_int_equal(pthread_create(&thread, NULL, destroy_id, id), 0);
	await_line(
		"rdma_destroy_id has waited for 2 seconds: the program got the id's event RDMA_CM_EVENT_ADDR_RESOLVED, and *");
	assert_ok(rdma_ack_cm_event(event));
	assert_int_equal(pthread_join(thread, &result), 0);
	assert_non_null(result);
}

static void a_synchronous_id_keeps_its_last_event(void **state)
{
	union address address = here();
	struct rdma_cm_id *id;

	assert_ok(rdma_create_id(NULL, &id, NULL, RDMA_PS_TCP));
	assert_ok(rdma_resolve_addr(id, NULL, &address.any, PATIENCE_MS));
	REFUSED(rdma_migrate_id(id, NULL), EINVAL,
		"rdma_migrate_id: the id is synchronous already");
	assert_ok(rdma_destroy_id(id));
}

static void the_trace_has_each_call_and_event(void **state)
{
	static const char *const lines[] = {
		"*: rdma_bind_addr",
		"*: rdma_listen",
		"*: rdma_resolve_addr",
		"*: event ADDR_RESOLVED, status 0, local 127.0.0.1:*, peer 127.0.0.1:*",
		"*: rdma_resolve_route",
		"*: event ROUTE_RESOLVED, *",
		"*: rdma_connect",
		"*: event CONNECT_REQUEST, status 0, new id *, QP 0x*, responder_resources *",
		"*: rdma_accept",
		"*: event CONNECT_RESPONSE, *, rnr_retry_count 7",
		"*: rdma_establish",
		"*: event ESTABLISHED, *",
	};

	connected_pair();
	for (size_t i = 0; i < sizeof(lines) / sizeof(*lines); i++)
		expect_line(lines[i]);
}

#define RUN(tests) cmocka_run_group_tests(tests, open_log, NULL)

int main(void)
{
	const struct CMUnitTest tests[] = {
		HEARD(a_whole_connection_gets_no_line),
		HEARD(nobody_listens),
		HEARD(somebody_listens_nearby),
		HEARD(the_peer_refuses),
		HEARD(a_withdrawn_request_shows_in_the_accept),
		HEARD(calls_out_of_turn),
		HEARD(depths_over_the_limit),
		HEARD(too_much_private_data),
		HEARD(qps_that_are_missing_or_wrong),
		HEARD(addresses_that_cannot_be_had),
		HEARD(a_gid_that_no_port_has),
		HEARD(options_and_groups),
		HEARD(a_request_that_is_not_answered),
		HEARD(requests_that_are_not_fetched),
		HEARD(a_destroy_that_waits_for_an_event),
		HEARD(a_synchronous_id_keeps_its_last_event),
		HEARD(a_look_up_that_finds_the_backlog_full),
		HEARD(a_group_that_is_none),
		HEARD(a_request_over_a_link_that_is_down),
	};
	const struct CMUnitTest traced[] = {
		HEARD(the_trace_has_each_call_and_event),
	};
	const struct CMUnitTest verbose[] = {
		HEARD(a_reply_that_is_not_fetched),
		HEARD(refusals_that_libraries_provoke),
	};
	const struct CMUnitTest slow[] = {
		HEARD(a_disconnection_that_is_not_answered),
	};

	/* The library tries an id of its own when it starts. */
	rdma_free_devices(rdma_get_devices(NULL));
	is_tracing = getenv("MFHCA_TEST_TRACE");
	if (is_tracing)
		return RUN(traced);
	if (getenv("MFHCA_TEST_VERBOSE"))
		return RUN(verbose);
	return getenv("MFHCA_TEST_SLOW") ? RUN(slow) : RUN(tests);
}
