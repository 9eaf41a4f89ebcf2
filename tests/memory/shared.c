// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* What a program gains when its page-aligned blocks lie in shared memory. */
#include <pthread.h>
#include <sys/syscall.h>

#include "owner.h"

#define BLOCKS 500

static const enum ibv_wr_opcode opcodes[] = { IBV_WR_RDMA_WRITE,
					      IBV_WR_ATOMIC_FETCH_AND_ADD,
					      IBV_WR_RDMA_READ };

/* The peer is told of the regions in its buffer, after the room for its data.
 */
static struct ibv_mr *told_regions(void)
{
	return (struct ibv_mr *)(b->memory + SIZE);
}

static bool completes(struct end *end, struct work work)
{
	struct ibv_send_wr *bad;
	struct ibv_wc wc;
	int count;

	work.wr.sg_list = work.sges;
	if (ibv_post_send(end->qp, &work.wr, &bad))
		return false;
	do {
		count = ibv_poll_cq(end->send_cq, 1, &wc);
	} while (!count && !end->stop);
	return count == 1 && wc.status == IBV_WC_SUCCESS;
}

/* Only the first use of a block may need a system call, to map it. */
static void *use_all_blocks_twice(void *argument)
{
	struct end *end = argument;

	for (int i = 0; i < 2 * BLOCKS; i++) {
		const struct ibv_mr *mr = &told_regions()[i % BLOCKS];

		if (i == BLOCKS && forbid_system_calls())
			break;
		memset(end->memory, i, SIZE);
		for (size_t j = 0; j < ARRAY_SIZE(opcodes); j++)
			end->count += completes(
				end, peer_work(opcodes[j], mr,
					       j == 1 ? 8 : mr->length));
	}
	/* The C library's way out of a thread makes other calls. */
	syscall(SYS_exit, 0);
	return NULL;
}

static int work_in_a_thread(struct end *end, void *unused)
{
	pthread_t thread;

	b = end;
	return pthread_create(&thread, NULL, use_all_blocks_twice, end) ?:
		       pthread_join(thread, NULL);
}

/* All are allocated before any is registered, as for a pool of buffers. */
static void one_sided_requests_make_no_system_call(void **state)
{
	struct ibv_mr *mrs[BLOCKS];
	uint8_t *blocks[BLOCKS];

	pair(.size = PEER_SIZE);
	for (int i = 0; i < BLOCKS; i++)
		blocks[i] = new_block(16 + i * 61, 0);
	for (int i = 0; i < BLOCKS; i++) {
		mrs[i] = register_memory(blocks[i], 16 + i * 61);
		told_regions()[i] = *mrs[i];
	}
	assert_int_equal(run_on(b, work_in_a_thread, NULL, 0), 0);
	assert_int_equal(b->count, ARRAY_SIZE(opcodes) * 2 * BLOCKS);
	for (int i = 0; i < BLOCKS; i++) {
		const uint64_t *words = (uint64_t *)blocks[i];

		assert_int_equal(words[0], words[1] + 1);
		assert_true(
			is_all(blocks[i] + 8, mrs[i]->length - 8, BLOCKS + i));
		deregister(mrs[i]);
		free(blocks[i]);
	}
}

static void a_send_is_placed_before_its_completion_is_polled(void **state)
{
	uint8_t *block;
	struct ibv_mr *mr;

	pair(.size = PEER_SIZE);
	block = new_block(SIZE, 0);
	mr = register_memory(block, SIZE);
	for (uint32_t size = 1; size <= SIZE; size *= 8) {
		struct ibv_sge room = { (uintptr_t)block, SIZE, mr->lkey };

		memset(block, 0, SIZE);
		memset(b->memory, 1, size);
		assert_int_equal(try_receive(a, 2, &room, 1), 0);
		post(b, IBV_WR_SEND, 1, 0, size);
		expect_sent(b, 1);
		assert_true(is_all(block, size, 1));
		/* Nor is it placed a second time. */
		memset(block, 0, SIZE);
		expect_received(a, 2, size);
		assert_true(is_all(block, SIZE, 0));
	}
	deregister(mr);
	free(block);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		APART(one_sided_requests_make_no_system_call),
		APART(a_send_is_placed_before_its_completion_is_polled),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
