// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include "hosting.h"

/* It starts and ends within a page. */
static struct {
	uint8_t skipped[3];
	uint8_t bytes[100003];
} own __attribute__((aligned(4096)));

static int register_here(struct end *end, void *unused)
{
	end->other_mr =
		ibv_reg_mr(end->pd, own.bytes, sizeof(own.bytes), FULL_ACCESS);
	assert_non_null(end->other_mr);
	end->lkey = end->other_mr->lkey;
	end->rkey = end->other_mr->rkey;
	return 0;
}

static uint8_t pattern(size_t offset, unsigned int seed)
{
	return offset % 251 + seed;
}

static int fill_here(struct end *end, void *seed)
{
	for (size_t i = 0; i < sizeof(own.bytes); i++)
		own.bytes[i] = pattern(i, *(unsigned int *)seed);
	return 0;
}

static int count_differences(struct end *end, void *seed)
{
	int count = 0;

	for (size_t i = 0; i < sizeof(own.bytes); i++)
		count += own.bytes[i] != pattern(i, *(unsigned int *)seed);
	return count;
}

static struct ibv_sge private_sge(struct end *end)
{
	return (struct ibv_sge){ (uintptr_t)own.bytes, sizeof(own.bytes),
				 end->lkey };
}

struct work private_work(struct end *end, enum ibv_wr_opcode opcode)
{
	struct work work = work_for(end, opcode, 1, 0, 1);

	work.sges[0] = private_sge(end);
	work.wr.wr.rdma.remote_addr = work.sges[0].addr;
	return work;
}

static void expect_move(struct end *end, enum ibv_wr_opcode opcode)
{
	struct end *from = opcode == IBV_WR_RDMA_READ ? end->peer : end;
	struct ibv_sge room = private_sge(end->peer);
	static unsigned int seed;

	seed++;
	ON(from, fill_here, seed);
	assert_int_not_equal(ON(from->peer, count_differences, seed), 0);
	if (opcode == IBV_WR_SEND)
		assert_int_equal(try_receive(end->peer, 2, &room, 1), 0);
	post_work(end, private_work(end, opcode));
	expect_done(end, 1, opcode, room.length);
	if (opcode == IBV_WR_SEND)
		expect_received(end->peer, 2, room.length);
	assert_int_equal(ON(from->peer, count_differences, seed), 0);
}

void expect_exchange(struct end *end)
{
	expect_move(end, IBV_WR_RDMA_WRITE);
	expect_move(end, IBV_WR_RDMA_READ);
	expect_move(end, IBV_WR_SEND);
}

void use_private_memory(void)
{
	run_on(a, register_here, NULL, 0);
	run_on(b, register_here, NULL, 0);
}
