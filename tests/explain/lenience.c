// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* What would pass here unnoticed, and fail with an adapter. */
#include <sys/resource.h>

#include "../support/capabilities.h"
#include "provoke.h"

#define ROOM 2
/* More than a responder saves. */
#define MANY 300

static void connect_with_depths(unsigned int sent, unsigned int served)
{
	struct ibv_qp_attr attr;

	a = open_end();
	b = open_end(.apart = true, .device = 1);
	a->peer = b;
	attr = path_to(a, b);
	attr.max_rd_atomic = sent;
	bring_up(a, attr, IBV_QPS_RTS);
	attr = path_to(b, a);
	attr.max_dest_rd_atomic = served;
	bring_up(b, attr, IBV_QPS_RTS);
}

static void read_together(unsigned int count, unsigned int flags)
{
	for (unsigned int id = 1; id <= count; id++) {
		struct work work = work_for(a, IBV_WR_RDMA_READ, id, 0, 8);

		work.wr.send_flags |= flags;
		post_work(a, work);
	}
	for (unsigned int id = 1; id <= count; id++)
		expect_done(a, id, IBV_WR_RDMA_READ, 8);
}

static void more_reads_in_flight_than_the_peer_takes(void **state)
{
	connect_with_depths(2 * ROOM, ROOM);
	for (int i = 0; i < MANY; i++)
		read_together(ROOM, 0);
	read_together(DEPTH, IBV_SEND_FENCE);
	expect_no_line();

	read_together(DEPTH, 0);
	expect_line(
		a,
		"QP %#x: request %d (wr_id 0x3), a READ, makes 3 READs and atomics in flight, but QP %#x has a max_dest_rd_atomic of 2; * max_rd_atomic from 4",
		a->qpn, MANY * ROOM + DEPTH + 3, b->qpn);
	read_together(DEPTH, 0);
}

static void a_requester_that_holds_back_may_post_any_number(void **state)
{
	connect_with_depths(ROOM, ROOM);
	read_together(DEPTH, 0);
}

static int lose(struct end *end, void *capability)
{
	return drop_capability(*(int *)capability);
}

static void a_privileged_qkey_needs_the_capability(void **state)
{
	int capability = CAP_NET_RAW;

	b = open_end(.type = IBV_QPT_UD, .apart = true);
	assert_int_equal(ON(b, lose, capability), 0);
	assert_int_equal(
		try_modify(b,
			   (struct ibv_qp_attr){ .qp_state = IBV_QPS_INIT,
						 .port_num = 1,
						 .qkey = 0x80010000 },
			   IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
				   IBV_QP_QKEY),
		EPERM);
	expect_line(
		b,
		"ibv_modify_qp: QP %#x: Q_Key 0x80010000 has its top bit set, which needs CAP_NET_RAW",
		b->qpn);
}

static int limit_locking(struct end *end, void *bytes)
{
	const struct rlimit limit = { *(rlim_t *)bytes, *(rlim_t *)bytes };

	return setrlimit(RLIMIT_MEMLOCK, &limit) ? errno : 0;
}

static void more_memory_than_may_be_locked(void **state)
{
	int capability = CAP_IPC_LOCK;
	rlim_t limit = 64 << 10;

	b = open_end(.apart = true, .size = limit);
	assert_int_equal(ON(b, lose, capability), 0);
	assert_int_equal(ON(b, limit_locking, limit), 0);
	query(b);
	expect_no_line();
	add_region(b, .length = 1);
	expect_remark(
		b,
		"regions and queues now take [1-9]* KiB, but 'ulimit -l' is 64; with an adapter, this verb would fail with ENOMEM");
	add_region(b, .length = 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		HEARD(more_reads_in_flight_than_the_peer_takes),
		HEARD(a_requester_that_holds_back_may_post_any_number),
		HEARD(a_privileged_qkey_needs_the_capability),
		HEARD(more_memory_than_may_be_locked),
	};

	return RUN_HEARD(tests);
}
