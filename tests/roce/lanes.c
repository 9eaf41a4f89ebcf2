// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Which process gets which lane. No socket is opened. */
#include "roce/rig.h"
#include "wire/internal.h"

#define MAIN 0
#define LANE 1

static struct bus_header header;

static void start_process(unsigned int client, __u64 token)
{
	header.processes[client].identity.pid = client;
	header.processes[client].identity.token = token;
}

static void a_dead_process_leaves_nothing_on_its_lane(void **state)
{
	struct card_qp *qp;

	rig_open(false);
	qp = rig_pair(MFHCA_RC, 10, 1, 0)->qp;
	wire.header = &header;
	wire.sw = rig.card->sw;
	shared_socket(LANE)->cookie = 1;
	wire.sockets[LANE].place = 1;

	start_process(qp->client = 1, 100);
	assert_int_equal(lane_for(MAIN, qp->config.number), LANE);
	/* It dies in a poll, and a late packet has its successor poll too. */
	shared_socket(LANE)->reader = 1;
	start_process(1, 101);
	header.processes[1].lanes = 1 << LANE;

	start_process(qp->client = 2, 102);
	assert_int_equal(lane_for(MAIN, qp->config.number), LANE);
	assert_int_equal(header.processes[1].lanes, 0);
	assert_int_equal(shared_socket(LANE)->reader, 0);
	rig_close();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_dead_process_leaves_nothing_on_its_lane),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
