// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* MADs that are not what the CM expects. MFHCA_SEED picks other mutants. */
#include <stdlib.h>

#include "embedded.h"
#include "mad/mad.h"
#include "rig.h"

#define MUTANTS 10000
#define FLOOD	10000
/* An id and a copy of the request, for each of 4,096 that are held. */
#define MOST_ALLOCATIONS_IN_A_FLOOD (2 * 4096)
#define MOST_IN_TIMEWAIT	    16384

#define MS_OF(log) DIV_ROUND_UP(4096ULL << (log), 1000000)

static struct ib_mad with_byte(struct ib_mad mad, size_t offset, u8 value)
{
	((u8 *)&mad)[offset] = value;
	return mad;
}

#define BODY(offset) (sizeof(struct ib_mad_hdr) + (offset))

static void a_bad_header_or_a_short_mad_is_dropped(void **state)
{
	static const u8 changes[][2] = {
		{ 0, 0 },     { 0, 2 }, /* base version */
		{ 1, 0x01 },  { 1, 0x03 },  { 1, 0x81 }, /* class */
		{ 2, 1 },     { 2, 3 }, /* class version */
		{ 3, 0x00 },  { 3, 0x81 },  { 3, 0x83 }, /* method */
		{ 16, 1 },    { 17, 0x01 }, { 17, 0x19 },
		{ 17, 0xff }, /* attribute */
	};

	listener_of(RDMA_PS_TCP, IB_QPT_RC);
	for (size_t i = 0; i < ARRAY_SIZE(changes); i++)
		peer_sends(with_byte(peer_req(), changes[i][0], changes[i][1]));
	/* Every receive gets its turn, and is posted again. */
	for (size_t i = 0; i < 2 * MAD_QP_RECEIVES; i++)
		peer_sends_part(peer_req(), 1 + i % 255);
	expect_nothing();
	peer_sends(peer_req());
	expect_event(CONNECT_REQUEST);
}

static void a_get_is_answered_by_the_firmware_or_refused(void **state)
{
	const struct ib_mad of_the_cm = with_byte(peer_req(), 3, 0x01);
	/* The ClassPortInfo of performance management. */
	struct ib_mad mad = { .mad_hdr = { 1, 4, 1, 1,
					   .attr_id = cpu_to_be16(1) } };

	peer_sends(of_the_cm);
	expect_exactly(with_byte(with_byte(of_the_cm, 3, 0x81), 5, 0x0c));

	peer_sends(mad);
	assert_true(next_mad(&mad));
	assert_int_equal(mad.mad_hdr.method, 0x81);
	assert_int_equal(mad.mad_hdr.status, 0);
	assert_int_equal(get(&mad, 40, 2), 0x0101);
}

static void a_req_that_cannot_be_served_is_rejected(void **state)
{
	static const struct {
		u8 offset, value, reason;
	} cases[] = {
		{ 43, 2 << 1, IB_CM_REJ_INVALID_TRANSPORT },
		{ 43, 3 << 1, IB_CM_REJ_INVALID_TRANSPORT },
		{ 50, 0 << 4, IB_CM_REJ_INVALID_MTU },
		{ 50, 6 << 4, IB_CM_REJ_INVALID_MTU },
		{ 72, 0x20, IB_CM_REJ_INVALID_GID },
		/* UC for a listener of RC. */
		{ 43, 1 << 1, IB_CM_REJ_CONSUMER },
		/* The IP header's version, its IP version, and the address. */
		{ 140, 0x10, IB_CM_REJ_CONSUMER },
		{ 141, 0x50, IB_CM_REJ_CONSUMER },
		{ 141, 0x60, IB_CM_REJ_CONSUMER },
		{ 175, 2, IB_CM_REJ_CONSUMER },
	};

	listener_of(RDMA_PS_TCP, IB_QPT_RC);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct ib_mad rej;

		peer_sends(with_byte(peer_req(), BODY(cases[i].offset),
				     cases[i].value));
		rej = expect_mad(REJ);
		assert_int_equal(tid_of(&rej), PEER_TID);
		assert_int_equal(get(&rej, 4, 4), PEER_ID);
		assert_int_equal(get(&rej, 8, 4), cases[i].reason);
		expect_nothing();
	}
}

static void only_the_peer_ends_a_connection(void **state)
{
	const struct end end = accepted();
	const struct ib_mad dreq = peer_dreq(&end);
	struct ib_mad rej = message(REJ, PEER_TID, PEER_ID, end.comm_id);

	put(&rej, 8, 4, 2U << 30 | IB_CM_REJ_CONSUMER);
	stranger_sends(dreq);
	stranger_sends(rej);
	peer_sends(with_byte(rej, BODY(0), 0));
	peer_sends(with_byte(dreq, BODY(8), 0));
	expect_nothing();
	peer_sends(with_byte(dreq, BODY(0), 0));
	expect_mad(DREP);
	expect_nothing();

	peer_sends(dreq);
	expect_event(DISCONNECTED);
}

static void a_stranger_cannot_make_a_connection_stale(void **state)
{
	struct ib_mad req = peer_req();

	accepted();
	/* It claims the peer's GUID and QP, and on Ethernet first its GID. */
	if (ethernet) {
		stranger_sends(req);
		expect_nothing();
		req.data[56 + 15] = 2;
	}
	stranger_sends(req);
	expect_event(CONNECT_REQUEST);
	expect_nothing();
}

static void a_peers_times_are_cut_down(void **state)
{
	const struct ib_cm_param param = { .qp_num = OWN_QPN };
	struct ib_mad req = peer_req(), rep, mra;
	struct cma_id *id;

	listener_of(RDMA_PS_TCP, IB_QPT_RC);
	put(&req, 47, 1, 31 << 3);
	put(&req, 95, 1, 31 << 3);
	peer_sends(req);
	id = expect_event(CONNECT_REQUEST).request;
	assert_int_equal(qp_attr_for(id, IB_QPS_RTS).timeout, 22);
	assert_int_equal(cma_accept(id, &param), 0);
	rep = expect_mad(REP);
	wait_out(MS_OF(21));
	expect_exactly(rep);

	mra = message(MRA, PEER_TID, PEER_ID, get(&rep, 0, 4));
	put(&mra, 8, 2, 1 << 14 | 31 << 3);
	peer_sends(mra);
	wait_out(MS_OF(24) + MS_OF(22));
	expect_exactly(rep);
}

static void a_peers_ack_delay_is_cut_down(void **state)
{
	const struct end end = req_sent();
	struct ib_mad rep = peer_rep(&end.sent);

	put(&rep, 26, 1, 31 << 3);
	peer_sends(rep);
	expect_event(CONNECT_RESPONSE);
	assert_int_equal(qp_attr_for(end.id, IB_QPS_RTS).timeout, 22);
}

static typeof(near->device->ops.post_send) good_post_send;

static int post_with_a_bad_key(struct ib_qp *qp, const struct ib_send_wr *wr,
			       const struct ib_send_wr **refused)
{
	qp->device->ops.post_send = good_post_send;
	wr->sg_list->lkey ^= 0x10101010;
	return good_post_send(qp, wr, refused);
}

static void qp1_goes_on_after_a_send_has_failed(void **state)
{
	const struct ib_mad dreq = message(DREQ, PEER_TID, PEER_ID, 1);

	good_post_send = near->device->ops.post_send;
	near->device->ops.post_send = post_with_a_bad_key;
	peer_sends(dreq);
	expect_nothing();
	peer_sends(dreq);
	expect_mad(DREP);
}

static void an_answer_of_the_wrong_kind_answers_nothing(void **state)
{
	static const enum attribute kinds[] = { RTU, DREQ, DREP, SIDR_REP };
	const struct end end = req_sent();

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		peer_sends(message(kinds[i], tid_of(&end.sent), end.comm_id,
				   end.comm_id));
	stranger_sends(peer_rep(&end.sent));
	wait_out(REQ_TIMEOUT_MS);
	expect_exactly(end.sent);
}

static void a_flood_of_requests_takes_bounded_memory(void **state)
{
	const struct end end = accepted();
	const long before = embedded_usage().allocations;
	struct ib_mad req = peer_req();

	backlog = 0;
	for (int i = 1; i <= FLOOD; i++) {
		put(&req, 0, 4, i);
		put(&req, 32, 3, i);
		peer_sends(req);
	}
	assert_in_range(embedded_usage().allocations - before, 1,
			MOST_ALLOCATIONS_IN_A_FLOOD);
	pass_time(REQ_TIMEOUT_MS);
	assert_int_equal(embedded_usage().allocations, before);
	peer_sends(peer_dreq(&end));
	expect_event(DISCONNECTED);
}

/* A REJ for staleness would leave each of them in timewait. */
static void withdrawn_requests_take_bounded_memory(void **state)
{
	const long before = embedded_usage().allocations;
	struct ib_mad req = peer_req();

	for (int i = 1; i <= MOST_IN_TIMEWAIT + 100; i++) {
		struct ib_mad rej = message(REJ, PEER_TID, i, 0);

		put(&req, 0, 4, i);
		put(&rej, 8, 4, 2U << 30 | IB_CM_REJ_STALE);
		peer_sends(req);
		peer_sends(rej);
	}
	assert_int_equal(embedded_usage().allocations - before,
			 MOST_IN_TIMEWAIT);
}

/* Requests come in faster than their REJs go out. */
static void refused_requests_take_bounded_memory(void **state)
{
	const long before = embedded_usage().allocations;
	struct ib_mad req = peer_req();

	listener_of(RDMA_PS_TCP, IB_QPT_UC);
	for (int round = 0; round < 16; round++) {
		peer_floods(&req, MAD_QP_RECEIVES);
		mad_run_ports();
	}
	assert_in_range(embedded_usage().allocations - before, 4000, 4100);
	forget_mads();
	peer_sends(req);
	expect_rej(IB_CM_REJ_CONSUMER);
}

static unsigned int seed;

static unsigned int pick(unsigned int bound)
{
	return rand_r(&seed) % bound;
}

/* Any kind of message, for the id that last spoke, with a few bytes changed. */
static struct ib_mad mutant(const struct ib_mad *heard)
{
	enum attribute kind = REQ + pick(SIDR_REP - REQ + 1);
	struct ib_mad mad = kind == REQ	     ? peer_req() :
			    kind == SIDR_REQ ? peer_sidr_req() :
					       peer_rep(heard);

	mad.mad_hdr.attr_id = cpu_to_be16(kind);
	put(&mad, 0, 4, kind == SIDR_REP ? get(heard, 0, 4) : 1 + pick(3));
	if (kind == REQ)
		put(&mad, 32, 3, pick(16));
	else if (kind == DREQ)
		put(&mad, 8, 3, OWN_QPN);
	else if (kind == REJ || kind == MRA)
		put(&mad, 8, 4, pick(4) << 30 | pick(32));
	for (int changes = pick(4); changes--;)
		mad = with_byte(mad, pick(sizeof(mad)), pick(256));
	return mad;
}

static void act_on(struct cma_id **id)
{
	const struct ib_cm_param param = { .qp_num = OWN_QPN };

	switch (*id ? pick(12) : 0) {
	case 0:
		if (*id)
			destroy(*id);
		*id = pick(2) ? new_id(RDMA_PS_TCP, IB_QPT_RC) :
				new_id(RDMA_PS_UDP, IB_QPT_UD);
		assert_int_equal(
			cma_connect(route_to_peer(*id, AF_INET), &param), 0);
		break;
	case 1:
	case 2:
		cma_accept(*id, pick(2) ? &param : NULL);
		break;
	case 3:
		cma_disconnect(*id);
		break;
	case 4:
		pass_time(pick(2 * REQ_TIMEOUT_MS));
		break;
	}
}

/* The tear-down finds what has leaked, and the sanitizers the rest. */
static void mutants_in_every_state_leave_nothing_behind(void **state)
{
	const unsigned int wanted =
		BIT(CMA_EVENT_CONNECT_REQUEST) |
		BIT(CMA_EVENT_CONNECT_RESPONSE) | BIT(CMA_EVENT_REJECTED) |
		BIT(CMA_EVENT_ESTABLISHED) | BIT(CMA_EVENT_DISCONNECTED) |
		BIT(CMA_EVENT_UNREACHABLE);
	struct cma_id *id = NULL;
	struct ib_mad heard = {};
	struct cma_event event;
	unsigned int seen = 0;

	seed = strtoul(getenv("MFHCA_SEED") ?: "1", NULL, 0);
	listener_of(RDMA_PS_TCP, IB_QPT_RC);
	listener_of(RDMA_PS_UDP, IB_QPT_UD);
	for (int i = 0; i < MUTANTS; i++) {
		act_on(&id);
		while (next_mad(&heard))
			continue;
		backlog = !pick(4);
		peer_sends(mutant(&heard));
		while (next_event(&event)) {
			seen |= BIT(event.type);
			if (event.request) {
				destroy(id);
				id = event.request;
			}
		}
	}
	while (next_mad(&heard))
		continue;
	assert_int_equal(seen & wanted, wanted);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_bad_header_or_a_short_mad_is_dropped),
		TEST(a_get_is_answered_by_the_firmware_or_refused),
		TEST(a_req_that_cannot_be_served_is_rejected),
		TEST(only_the_peer_ends_a_connection),
		TEST(a_stranger_cannot_make_a_connection_stale),
		TEST(a_peers_times_are_cut_down),
		TEST(a_peers_ack_delay_is_cut_down),
		TEST(qp1_goes_on_after_a_send_has_failed),
		TEST(an_answer_of_the_wrong_kind_answers_nothing),
		TEST(a_flood_of_requests_takes_bounded_memory),
		TEST(withdrawn_requests_take_bounded_memory),
		TEST(refused_requests_take_bounded_memory),
		TEST(mutants_in_every_state_leave_nothing_behind),
	};

	return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
