// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Knowing the keys of another process, or of the kernel, opens no memory. */
#include <mfhca/hw/context.h>

#include "../support/verbs/fixture.h"

/* The kernel makes its regions first, and ConnectX's reserved key is low. */
#define KERNEL_REGIONS 32
/* Where a guest has memory, and none of this process's regions lies. */
#define PHYSICAL_ADDRESS (64 << 20)
#define TAVOR		 0x5a44

/* a talks to itself, and b is the process that it has no connection to. */
static void open_strangers(void)
{
	a = open_end();
	b = open_end(.apart = true);
	connect_ends(a, a);
	connect_ends(b, b);
	fill(b, 0, BUFFER_SIZE, 1);
}

static void expect_failure(struct work work, enum ibv_wc_status status)
{
	post_work(a, work);
	expect_send_error(a, 1, status);
	assert_untouched(a, 0, BUFFER_SIZE);
	move_to(a, IBV_QPS_RESET);
	bring_up(a, path_to(a, a), IBV_QPS_RTS);
}

static void expect_no_local_use(enum ibv_wr_opcode opcode, struct ibv_sge sge)
{
	struct work work = work_for(a, opcode, 1, 0, sge.length);

	work.sges[0] = sge;
	expect_failure(work, IBV_WC_LOC_PROT_ERR);
}

static void anothers_key_serves_neither_side_of_a_request(void **state)
{
	static const enum ibv_wr_opcode opcodes[] = {
		IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ, IBV_WR_ATOMIC_FETCH_AND_ADD
	};

	open_strangers();
	for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++) {
		expect_no_local_use(opcodes[i], sge_at(b, 0, 8));
		expect_failure(
			aimed_at(opcodes[i],
				 (struct ibv_sge){ b->address, 8, b->rkey }),
			IBV_WC_REM_ACCESS_ERR);
	}
	assert_filled(b, 0, BUFFER_SIZE, 1);
	expect_traffic(b);
}

static void anothers_key_takes_no_message(void **state)
{
	struct ibv_sge theirs;

	open_strangers();
	theirs = sge_at(b, 0, 8);
	assert_int_equal(try_receive(a, 2, &theirs, 1), 0);
	post(a, IBV_WR_SEND, 1, 0, 8);
	expect_receive_error(a, 2, IBV_WC_LOC_PROT_ERR);
	assert_filled(b, 0, BUFFER_SIZE, 1);
}

static void the_kernels_keys_read_no_physical_memory(void **state)
{
	bool plain_keys;

	open_strangers();
	plain_keys = device_of(a).orig_attr.vendor_part_id == TAVOR;
	for (uint32_t index = 0; index < KERNEL_REGIONS; index++) {
		uint32_t key = plain_keys ? index : mfhca_index_to_key(index);

		expect_no_local_use(IBV_WR_RDMA_WRITE,
				    (struct ibv_sge){ PHYSICAL_ADDRESS, 8,
						      key });
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(anothers_key_serves_neither_side_of_a_request),
		TEST(anothers_key_takes_no_message),
		TEST(the_kernels_keys_read_no_physical_memory),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
