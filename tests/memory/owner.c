// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <sys/param.h>
#include <sys/wait.h>

#include "owner.h"

uint8_t *new_block(size_t size, uint8_t value)
{
	void *block = NULL;

	assert_int_equal(posix_memalign(&block, PAGE, size), 0);
	return memset(block, value, size);
}

uint8_t *new_mapping(void *hint, size_t size, uint8_t value)
{
	void *mapping =
		mmap(hint, size, WRITABLE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	assert_true(mapping != MAP_FAILED);
	return memset(mapping, value, size);
}

bool is_all(const uint8_t *bytes, size_t size, uint8_t value)
{
	return *bytes == value && !memcmp(bytes, bytes + 1, size - 1);
}

bool is_mapped(const void *address)
{
	unsigned char resident;

	return !mincore((void *)((uintptr_t)address & -PAGE), PAGE, &resident);
}

struct ibv_mr *register_memory(void *start, size_t size)
{
	struct ibv_mr *mr = ibv_reg_mr(a->pd, start, size, FULL_ACCESS);

	assert_non_null(mr);
	return mr;
}

void deregister(struct ibv_mr *mr)
{
	assert_int_equal(ibv_dereg_mr(mr), 0);
}

struct work peer_work(enum ibv_wr_opcode opcode, const struct ibv_mr *mr,
		      size_t size)
{
	struct work work = work_for(b, opcode, 1, 0, size);

	if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		work.wr.wr.atomic.remote_addr = (uintptr_t)mr->addr;
		work.wr.wr.atomic.rkey = mr->rkey;
		work.wr.wr.atomic.compare_add = 1;
	} else {
		work.wr.wr.rdma.remote_addr = (uintptr_t)mr->addr;
		work.wr.wr.rdma.rkey = mr->rkey;
	}
	return work;
}

static size_t transfer(enum ibv_wr_opcode opcode, const struct ibv_mr *mr,
		       uint8_t value)
{
	const size_t size = MIN(mr->length, b->options.size);

	memset(b->memory, value, size);
	post_work(b, peer_work(opcode, mr, size));
	expect_done(b, 1, opcode, size);
	return size;
}

void peer_writes(const struct ibv_mr *mr, uint8_t value)
{
	transfer(IBV_WR_RDMA_WRITE, mr, value);
}

void expect_peer_reads(const struct ibv_mr *mr, uint8_t value)
{
	const size_t size = transfer(IBV_WR_RDMA_READ, mr, ~value);

	assert_true(is_all(b->memory, size, value));
}

void expect_clean_exit(pid_t child)
{
	int status;

	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}

bool has_private_memory(void)
{
	return getenv("MFHCA_PRIVATE_MEMORY");
}
