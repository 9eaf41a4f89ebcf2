// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The test as a subnet manager, and what programs see of its changes. */
#include <infiniband/verbs.h>
#include <poll.h>

#include "fixture.h"

/* Offsets in an SMP. */
#define DR_SLID	   32
#define DATA	   64
#define PATH	   128
#define PREFIX	   (DATA + 8)
#define LID	   (DATA + 16)
#define SM_LID	   (DATA + 18)
#define STATE	   (DATA + 32)
#define PHYS_STATE (DATA + 33)

#define RETURNING 0x8000
#define BAD_VALUE 0x1c
#define GROUP_LID 0xc000
#define QKEY	  7

enum {
	DESCRIPTION = 0x10,
	PORT_INFO = 0x15,
	PKEY_TABLE = 0x16,
	MULTICAST_TABLE = 0x1b,
	SM_INFO = 0x20
};

/* One hop leads to the switch, and two to the far card. */
static struct packet directed(uint8_t method, uint16_t attribute, uint8_t hops)
{
	struct packet smp = request_to(PERMISSIVE, DIRECTED, method);

	smp.attribute = htobe16(attribute);
	smp.hop_count = hops;
	memset(smp.bytes + DR_SLID, 0xff, 4);
	smp.bytes[PATH + 1] = 1;
	smp.bytes[PATH + 2] = 3;
	return smp;
}

static struct packet ask(struct packet smp, uint16_t status)
{
	put(near, &smp, MAD_SIZE);
	smp = take(near, MAD_SIZE);
	assert_int_equal(be16toh(smp.status), RETURNING | status);
	assert_int_equal(smp.hop_pointer, 0);
	return smp;
}

static void expect_node(struct packet smp, const char *description)
{
	smp = ask(smp, 0);
	assert_string_equal((char *)smp.bytes + DATA, description);
}

static void directed_routes_reach_each_node(void **state)
{
	struct packet smp = directed(GET, DESCRIPTION, 1);

	add_agent(near, agent_for(DIRECTED, 0));
	expect_node(directed(GET, DESCRIPTION, 0), "mfhca software adapter 0");
	expect_node(directed(GET, DESCRIPTION, 1), "mfhca software switch");
	expect_node(directed(GET, DESCRIPTION, 2), "mfhca software adapter 1");

	/* By LID to the switch, and directed from there. */
	smp.hdr.lid = htobe16(SWITCH_LID);
	smp.bytes[DR_SLID] = 0;
	smp.bytes[DR_SLID + 1] = NEAR_LID;
	smp.bytes[PATH + 1] = 3;
	expect_node(smp, "mfhca software adapter 1");
	smp.hop_count = 0;
	expect_node(smp, "mfhca software switch");
}

static void bad_routes_are_refused_or_lead_nowhere(void **state)
{
	struct packet smp = directed(GET, DESCRIPTION, 64);

	add_agent(near, agent_for(DIRECTED, 0));
	assert_fails(write(near, &smp, HEADER_SIZE + MAD_SIZE), EINVAL);
	smp.hop_count = 2;
	smp.hop_pointer = 1;
	assert_fails(write(near, &smp, HEADER_SIZE + MAD_SIZE), EINVAL);
	smp.hop_pointer = 0;
	smp.bytes[PATH + 1] = 2;
	assert_fails(write(near, &smp, HEADER_SIZE + MAD_SIZE), EINVAL);

	/* A card forwards nothing. */
	smp = directed(GET, DESCRIPTION, 3);
	smp.bytes[PATH + 3] = 1;
	smp.hdr.timeout_ms = 1;
	put(near, &smp, MAD_SIZE);
	assert_int_equal(take(near, 24).hdr.status, ETIMEDOUT);
}

static void sm_info_is_for_the_hosts_agent(void **state)
{
	struct packet smp = directed(GET, SM_INFO, 2);

	add_agent(near, agent_for(DIRECTED, 0));
	ask(smp, UNSUPPORTED);
	add_agent(far, agent_for(DIRECTED, GET));
	put(near, &smp, MAD_SIZE);
	smp = take(far, MAD_SIZE);
	assert_int_equal(smp.hop_pointer, 3);
	smp.status = htobe16(RETURNING);
	respond(far, smp, MAD_SIZE);
	assert_int_equal(take(near, MAD_SIZE).method, GET | RESPONSE);
}

static struct ibv_context *open_card(const char *name)
{
	struct ibv_device **list = ibv_get_device_list(NULL);
	struct ibv_context *context =
		ibv_open_device(list[strcmp(list[0]->name, name) != 0]);

	ibv_free_device_list(list);
	assert_non_null(context);
	return context;
}

static void expect_event(struct ibv_context *context, enum ibv_event_type type)
{
	struct pollfd events = { context->async_fd, POLLIN, 0 };
	struct ibv_async_event event;

	assert_int_equal(poll(&events, 1, PATIENCE_MS), 1);
	assert_int_equal(ibv_get_async_event(context, &event), 0);
	assert_int_equal(event.event_type, type);
	ibv_ack_async_event(&event);
}

/* A Set that would change nothing of the far port. */
static struct packet far_port_info(void)
{
	struct packet set = directed(SET, PORT_INFO, 2);
	const struct packet got = ask(directed(GET, PORT_INFO, 2), 0);

	memcpy(set.bytes + DATA, got.bytes + DATA, PATH - DATA);
	return set;
}

static void programs_see_new_addresses_and_partitions(void **state)
{
	struct ibv_context *context = open_card("mfhca1");
	struct packet set;
	union ibv_gid gid;
	__be16 pkey;

	add_agent(near, agent_for(DIRECTED, 0));
	set = far_port_info();
	set.bytes[LID + 1] = 0x20;
	set.bytes[SM_LID + 1] = NEAR_LID;
	set.bytes[PREFIX + 7] = 7;
	ask(set, 0);
	assert_string_equal(port_file(1, "lid"), "0x20");
	assert_string_equal(port_file(1, "sm_lid"), "0x1");
	assert_int_equal(ibv_query_gid(context, 1, 0, &gid), 0);
	assert_int_equal(gid.raw[7], 7);
	expect_event(context, IBV_EVENT_LID_CHANGE);
	expect_event(context, IBV_EVENT_SM_CHANGE);
	expect_event(context, IBV_EVENT_GID_CHANGE);

	set = directed(SET, PKEY_TABLE, 2);
	memcpy(set.bytes + DATA, "\xff\xff\x80\x05", 4);
	ask(set, 0);
	assert_int_equal(ibv_query_pkey(context, 1, 1, &pkey), 0);
	assert_int_equal(be16toh(pkey), 0x8005);
	assert_string_equal(port_file(1, "pkeys/2"), "0x0000");
	expect_event(context, IBV_EVENT_PKEY_CHANGE);
	ibv_close_device(context);
}

static void set_state(enum ibv_port_state port_state, const char *seen)
{
	struct packet set = far_port_info();

	set.bytes[STATE] = port_state;
	ask(set, 0);
	/* The card's interrupt may come after the response. */
	for (int ms = 0;
	     ms < PATIENCE_MS && strcmp(port_file(1, "state"), seen) != 0; ms++)
		usleep(1000);
	assert_string_equal(port_file(1, "state"), seen);
}

static void programs_see_each_state(void **state)
{
	struct ibv_context *context = open_card("mfhca1");
	struct packet set;

	add_agent(near, agent_for(DIRECTED, 0));
	set = far_port_info();
	set.bytes[PHYS_STATE] = 3 << 4; /* disabled */
	ask(set, BAD_VALUE);

	set_state(IBV_PORT_DOWN, "2: INIT");
	expect_event(context, IBV_EVENT_PORT_ERR);
	set_state(IBV_PORT_ARMED, "3: ARMED");
	set_state(IBV_PORT_ACTIVE, "4: ACTIVE");
	expect_event(context, IBV_EVENT_PORT_ACTIVE);
	ibv_close_device(context);
}

static struct ibv_qp *open_datagram_qp(const char *card)
{
	struct ibv_context *context = open_card(card);
	struct ibv_cq *cq = ibv_create_cq(context, 1, NULL, NULL, 0);
	struct ibv_qp_init_attr init = { .send_cq = cq,
					 .recv_cq = cq,
					 .cap = { 1, 1, 1, 1, 0 },
					 .qp_type = IBV_QPT_UD };
	struct ibv_qp *qp = ibv_create_qp(ibv_alloc_pd(context), &init);
	struct ibv_qp_attr attr = { .qkey = QKEY, .port_num = 1 };
	static const int masks[] = { [IBV_QPS_INIT] = IBV_QP_PKEY_INDEX |
						      IBV_QP_PORT | IBV_QP_QKEY,
				     [IBV_QPS_RTS] = IBV_QP_SQ_PSN };

	assert_non_null(qp);
	while (attr.qp_state++ < IBV_QPS_RTS)
		assert_int_equal(ibv_modify_qp(qp, &attr,
					       IBV_QP_STATE |
						       masks[attr.qp_state]),
				 0);
	return qp;
}

static void close_datagram_qp(struct ibv_qp *qp)
{
	const struct ibv_qp old = *qp;

	assert_int_equal(ibv_destroy_qp(qp), 0);
	assert_int_equal(ibv_destroy_cq(old.send_cq), 0);
	assert_int_equal(ibv_dealloc_pd(old.pd), 0);
	ibv_close_device(old.context);
}

/* The switch's table then has no port for the group. */
static void multicast_needs_no_managers_consent(void **state)
{
	static const union ibv_gid group = { .raw = { 0xff, 0x12, [15] = 1 } };
	struct ibv_ah_attr path = { .grh.dgid = group,
				    .dlid = GROUP_LID,
				    .is_global = 1,
				    .port_num = 1 };
	struct ibv_qp *sender = open_datagram_qp("mfhca0"),
		      *member = open_datagram_qp("mfhca1");
	static struct ibv_grh grh;
	struct ibv_mr *mr = ibv_reg_mr(member->pd, &grh, sizeof(grh),
				       IBV_ACCESS_LOCAL_WRITE);
	struct ibv_sge sge = { (uintptr_t)&grh, sizeof(grh), mr->lkey };
	struct ibv_recv_wr receive = { .sg_list = &sge, .num_sge = 1 },
			   *bad_receive;
	struct ibv_send_wr send = { .opcode = IBV_WR_SEND,
				    .wr.ud = { ibv_create_ah(sender->pd, &path),
					       0xffffff, QKEY } },
			   *bad_send;
	struct ibv_wc wc;

	add_agent(near, agent_for(DIRECTED, 0));
	ask(directed(SET, MULTICAST_TABLE, 1), 0);
	assert_int_equal(ibv_attach_mcast(member, &group, GROUP_LID), 0);
	assert_int_equal(ibv_post_recv(member, &receive, &bad_receive), 0);
	assert_int_equal(ibv_post_send(sender, &send, &bad_send), 0);
	assert_int_equal(ibv_poll_cq(member->recv_cq, 1, &wc), 1);
	assert_int_equal(wc.status, IBV_WC_SUCCESS);
	assert_int_equal(wc.src_qp, sender->qp_num);

	assert_int_equal(ibv_detach_mcast(member, &group, GROUP_LID) |
				 ibv_dereg_mr(mr) |
				 ibv_destroy_ah(send.wr.ud.ah),
			 0);
	close_datagram_qp(sender);
	close_datagram_qp(member);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(directed_routes_reach_each_node),
		TEST(bad_routes_are_refused_or_lead_nowhere),
		TEST(sm_info_is_for_the_hosts_agent),
		TEST(multicast_needs_no_managers_consent),
		TEST(programs_see_new_addresses_and_partitions),
		TEST(programs_see_each_state),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
