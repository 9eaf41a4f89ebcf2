// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * On-demand regions of private memory, which embedded mode's ConnectX alone
 * has. The model has them in shared memory, and with windows.
 */
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "../support/verbs/fixture.h"

#define PAGE	   ((size_t)getpagesize())
#define READ_WRITE (PROT_READ | PROT_WRITE)
#define HOLE	   (-1) /* in place of a protection */
#define ON_DEMAND  (FULL_ACCESS | IBV_ACCESS_ON_DEMAND)

/* The kernel puts nothing this far from other mappings, so holes stay holes. */
#define AREAS	   (1ULL << 45)
#define AREA_PAGES 64
#define AREA_SIZE  (AREA_PAGES * PAGE)

/* The on-demand region of a and of b. Its pointer is of the owner's process. */
static struct area {
	uint64_t address;
	bool is_implicit;
	struct ibv_mr *mr;
	uint32_t key;
} areas[2];

static struct area *area_of(struct end *end)
{
	return &areas[end == b];
}

static struct ibv_sge in_area(struct end *end, size_t offset, size_t length)
{
	return (struct ibv_sge){ area_of(end)->address + offset, length,
				 area_of(end)->key };
}

static void *pointer(uint64_t address)
{
	return (void *)(uintptr_t)address;
}

struct pages {
	struct ibv_sge range;
	int protection;
};

/* New pages start as a copy of the end's buffer, where a test can see them. */
static int do_map(struct end *end, void *argument)
{
	const struct pages *pages = argument;
	void *start = pointer(pages->range.addr);

	if (pages->protection == HOLE)
		return munmap(start, pages->range.length);
	assert_ptr_equal(mmap(start, pages->range.length, READ_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0),
			 start);
	memcpy(start, end->memory, pages->range.length);
	return mprotect(start, pages->range.length, pages->protection);
}

static void map(struct end *end, size_t offset, size_t length, int protection)
{
	struct pages pages = { in_area(end, offset, length), protection };

	assert_int_equal(ON(end, do_map, pages), 0);
}

static int do_show(struct end *end, void *argument)
{
	const struct ibv_sge *range = argument;

	memcpy(end->memory, pointer(range->addr), range->length);
	return 0;
}

static void assert_holds(struct end *end, size_t offset, size_t length,
			 unsigned int seed)
{
	struct ibv_sge range = in_area(end, offset, length);

	ON(end, do_show, range);
	assert_filled(end, 0, length, seed);
}

static int do_register(struct end *end, void *argument)
{
	struct area *area = argument;

	area->mr = area->is_implicit ?
			   ibv_reg_mr(end->pd, NULL, SIZE_MAX, ON_DEMAND) :
			   ibv_reg_mr(end->pd, pointer(area->address),
				      AREA_SIZE, ON_DEMAND);
	assert_non_null(area->mr);
	area->key = area->mr->lkey;
	/* The fixture deregisters that one. */
	end->other_mr = area->mr;
	return 0;
}

/* It is all a hole at first. */
static void open_area(struct end *end, bool is_implicit)
{
	*area_of(end) = (struct area){ AREAS + (end == b) * AREA_SIZE,
				       .is_implicit = is_implicit };
	map(end, 0, AREA_SIZE, HOLE);
	ON(end, do_register, *area_of(end));
}

#define open_areas(is_implicit, ...)                                      \
	(pair(.size = AREA_SIZE, __VA_ARGS__), open_area(a, is_implicit), \
	 open_area(b, is_implicit))

static bool is_atomic(enum ibv_wr_opcode opcode)
{
	return opcode > IBV_WR_RDMA_READ;
}

static bool is_send(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_SEND || opcode == IBV_WR_SEND_WITH_IMM;
}

/* Posts a request with id 1, and for a SEND a receive with id 2. */
static void post_between(enum ibv_wr_opcode opcode, struct ibv_sge local,
			 struct ibv_sge remote)
{
	struct work work = is_send(opcode) ?
				   work_for(a, opcode, 1, 0, local.length) :
				   aimed_at(opcode, remote);

	if (is_send(opcode))
		assert_int_equal(try_receive(b, 2, &remote, 1), 0);
	work.sges[0] = local;
	post_work(a, work);
}

static void expect_transfer(enum ibv_wr_opcode opcode, size_t length)
{
	const size_t skip = a->options.type == IBV_QPT_UD ? GRH_SIZE : 0;
	const bool reads = opcode == IBV_WR_RDMA_READ;
	struct end *from = reads ? b : a, *to = from->peer;
	const size_t offset = PAGE - 3 - skip;
	static unsigned int seed;

	fill(from, offset, length, ++seed);
	map(from, 0, AREA_SIZE, PROT_READ);
	memset(to->memory, 0, AREA_SIZE);
	map(to, 0, AREA_SIZE, READ_WRITE);
	post_between(opcode, in_area(a, offset, length),
		     in_area(b, offset, skip + length));
	expect_done(a, 1, opcode, length);
	if (is_send(opcode))
		expect_received(b, 2, length);
	assert_holds(to, offset + skip, length, seed);
}

static void expect_atomics(void)
{
	memset(b->memory, 0, PAGE);
	map(a, 0, PAGE, READ_WRITE);
	map(b, 0, PAGE, READ_WRITE);
	/* These swap 1 for 0, then fail to, and then add 1 twice. */
	for (int i = 0; i < 4; i++) {
		const enum ibv_wr_opcode opcode =
			i < 2 ? IBV_WR_ATOMIC_CMP_AND_SWP :
				IBV_WR_ATOMIC_FETCH_AND_ADD;
		struct ibv_sge old = in_area(a, 8, 8);

		post_between(opcode, old, in_area(b, 16, 8));
		expect_done(a, 1, opcode, 8);
		ON(a, do_show, old);
		assert_int_equal(*(uint64_t *)a->memory, i - (i > 1));
	}
}

static void every_transport_reaches_both_kinds_of_region(void **state)
{
	static const enum ibv_qp_type types[] = { IBV_QPT_RC, IBV_QPT_RC,
						  IBV_QPT_XRC_SEND, IBV_QPT_UC,
						  IBV_QPT_UD };

	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		const enum ibv_qp_type type = UP_TO(types[i]);
		const bool is_reliable = type != IBV_QPT_UC &&
					 type != IBV_QPT_UD;

		open_areas(i % 2, .type = type, .srq = i == 1);
		expect_transfer(IBV_WR_SEND, 1);
		expect_transfer(IBV_WR_SEND, 900);
		if (type == IBV_QPT_UD)
			continue;
		expect_transfer(IBV_WR_SEND, 40000);
		for (size_t length = 2; length < 100000; length *= 30) {
			expect_transfer(IBV_WR_RDMA_WRITE, length);
			if (is_reliable)
				expect_transfer(IBV_WR_RDMA_READ, length);
		}
		if (is_reliable)
			expect_atomics();
	}
}

static void expect_access_error(enum ibv_wr_opcode opcode)
{
	expect_send_error(a, 1,
			  is_send(opcode) ? IBV_WC_REM_OP_ERR :
					    IBV_WC_REM_ACCESS_ERR);
	if (is_send(opcode))
		expect_receive_error(b, 2, IBV_WC_LOC_PROT_ERR);
	else
		expect_event(b, IBV_EVENT_QP_ACCESS_ERR);
	reconnect();
}

/* A request that fails in the middle has already had some effect. */
static void provoke(enum ibv_wr_opcode opcode, struct end *owner,
		    int protection, size_t length)
{
	const struct ibv_sge flawed =
		in_area(owner, 4 * PAGE + 8 - length, length);

	fill(owner, 0, PAGE, 7);
	map(owner, 0, 4 * PAGE, READ_WRITE);
	map(owner, 4 * PAGE, PAGE, protection);
	if (owner == b) {
		post_between(opcode, sge_at(a, PAGE, length), flawed);
		expect_access_error(opcode);
	} else {
		post_between(opcode, flawed, sge_at(b, PAGE, length));
		expect_send_error(a, 1, IBV_WC_LOC_PROT_ERR);
		reconnect();
	}
	if (protection == PROT_READ)
		assert_holds(owner, 4 * PAGE, PAGE, 7);
}

/* The comparison here fails, and needs the right to write all the same. */
static void holes_and_protections_are_access_errors(void **state)
{
	static const int protections[] = { HOLE, PROT_NONE, PROT_READ };
	static const enum ibv_wr_opcode opcodes[] = {
		IBV_WR_SEND, IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ,
		IBV_WR_ATOMIC_CMP_AND_SWP, IBV_WR_ATOMIC_FETCH_AND_ADD
	};

	open_areas(true);
	for (size_t i = 0; i < ARRAY_SIZE(opcodes) * 2 * 3; i++) {
		const enum ibv_wr_opcode opcode = opcodes[i / 6];
		const int protection = protections[i % 3];
		struct end *owner = i % 2 ? a : b;
		const bool is_written = is_atomic(opcode) ||
					(opcode == IBV_WR_RDMA_READ) ==
						(owner == a);

		if (protection == PROT_READ && !is_written)
			continue;
		provoke(opcode, owner, protection, 8);
		if (!is_atomic(opcode))
			provoke(opcode, owner, protection, 3 * PAGE);
	}
	expect_traffic(a);
}

static int do_discard(struct end *end, void *argument)
{
	const struct ibv_sge *range = argument;

	return madvise(pointer(range->addr), range->length, MADV_DONTNEED);
}

static void read_page(struct ibv_sge source)
{
	post_work(a, aimed_at(IBV_WR_RDMA_READ, source));
	expect_done(a, 1, IBV_WR_RDMA_READ, PAGE);
}

static int do_pin(struct end *end, void *argument)
{
	struct area *area = argument;

	if (area->mr)
		return ibv_dereg_mr(area->mr);
	area->mr =
		ibv_reg_mr(end->pd, pointer(area->address), PAGE, FULL_ACCESS);
	assert_non_null(area->mr);
	area->key = area->mr->lkey;
	return 0;
}

/* With @pinned->mr set, this deregisters. */
static struct ibv_sge pin_first_page(struct area *pinned)
{
	pinned->address = area_of(b)->address;
	assert_int_equal(ON(b, do_pin, *pinned), 0);
	return (struct ibv_sge){ pinned->address, PAGE, pinned->key };
}

static void it_follows_the_mappings_where_a_pinned_region_does_not(void **state)
{
	struct ibv_sge page, kept;
	struct area pinned = {};

	open_areas(false);
	page = in_area(b, 0, PAGE);
	fill(b, 0, PAGE, 1);
	map(b, 0, PAGE, READ_WRITE);
	kept = pin_first_page(&pinned);

	fill(b, 0, PAGE, 2);
	map(b, 0, PAGE, READ_WRITE);
	read_page(page);
	assert_filled(a, 0, PAGE, 2);
	assert_int_equal(ON(b, do_discard, page), 0);
	read_page(page);
	assert_untouched(a, 0, PAGE);
	map(b, 0, PAGE, HOLE);
	post_work(a, aimed_at(IBV_WR_RDMA_READ, page));
	expect_access_error(IBV_WR_RDMA_READ);

	read_page(kept);
	assert_filled(a, 0, PAGE, 1);
	pin_first_page(&pinned);
}

static void an_implicit_region_ends_with_its_address_space(void **state)
{
	open_areas(true);
	map(b, 0, PAGE, READ_WRITE);
	for (int shift = 47; shift < 64; shift += 2) {
		struct ibv_sge beyond = in_area(b, 0, 8);

		beyond.addr += 1ULL << shift;
		post_work(a, aimed_at(IBV_WR_RDMA_WRITE, beyond));
		expect_access_error(IBV_WR_RDMA_WRITE);
	}
	post_work(a, aimed_at(IBV_WR_RDMA_READ,
			      (struct ibv_sge){ 0, 8, area_of(b)->key }));
	expect_access_error(IBV_WR_RDMA_READ);
}

static void a_page_past_its_files_end_is_an_access_error(void **state)
{
	const int fd = memfd_create("short", MFD_CLOEXEC);
	struct ibv_sge page;

	open_areas(true);
	page = in_area(b, 0, 8);
	assert_ptr_equal(mmap(pointer(page.addr), PAGE, READ_WRITE,
			      MAP_SHARED | MAP_FIXED, fd, 0),
			 pointer(page.addr));
	post_work(a, aimed_at(IBV_WR_RDMA_WRITE, page));
	expect_access_error(IBV_WR_RDMA_WRITE);
	assert_int_equal(ftruncate(fd, PAGE) | close(fd), 0);
	post_work(a, aimed_at(IBV_WR_RDMA_WRITE, page));
	expect_done(a, 1, IBV_WR_RDMA_WRITE, 8);
}

static void a_multicast_from_a_hole_fails(void **state)
{
	const uint16_t lid = 0xc001;
	struct ibv_qp_attr path;
	union ibv_gid group;
	struct work work;

	open_areas(false, .type = IBV_QPT_UD);
	group = group_for(b);
	assert_int_equal(ibv_attach_mcast(b->qp, &group, lid), 0);
	path = path_to(a, b);
	path.ah_attr.is_global = true;
	path.ah_attr.grh.dgid = group;
	path.ah_attr.dlid = lid;
	bring_up(a, path, IBV_QPS_RTS);
	receive(b, 2, 0, 100);
	work = work_for(a, IBV_WR_SEND, 1, 0, 8);
	work.wr.wr.ud.remote_qpn = MULTICAST_QPN;
	work.sges[0] = in_area(a, 0, 8);
	post_work(a, work);
	expect_send_error(a, 1, IBV_WC_LOC_PROT_ERR);
	expect_no_completion(b);
	assert_int_equal(ibv_detach_mcast(b->qp, &group, lid), 0);
}

/* Such WRITEs are copied together, after the keys of all have been checked. */
static void a_hole_fails_before_a_later_writes_bad_key(void **state)
{
	struct work works[2];
	struct ibv_send_wr *bad;

	open_areas(false, .type = IBV_QPT_RC);
	for (int i = 0; i < 2; i++) {
		works[i] = work_for(a, IBV_WR_RDMA_WRITE, 1 + i, 0, 600);
		works[i].wr.sg_list = works[i].sges;
	}
	works[0].sges[0] = in_area(a, 0, 600);
	works[0].wr.send_flags = 0;
	works[0].wr.next = &works[1].wr;
	works[1].wr.wr.rdma.rkey ^= 1;
	assert_int_equal(ibv_post_send(a->qp, &works[0].wr, &bad), 0);
	expect_send_error(a, 1, IBV_WC_LOC_PROT_ERR);
	expect_send_error(a, 2, IBV_WC_WR_FLUSH_ERR);
	expect_state(b, IBV_QPS_RTS);
}

#define ADDS 1000

static void add_one(struct end *end, const struct ibv_sge *word)
{
	struct work work = work_for(end, IBV_WR_ATOMIC_FETCH_AND_ADD, 1, 0, 8);

	work.wr.wr.atomic.remote_addr = word->addr;
	work.wr.wr.atomic.rkey = word->lkey;
	work.wr.wr.atomic.compare_add = 1;
	post_work(end, work);
	expect_done(end, 1, IBV_WR_ATOMIC_FETCH_AND_ADD, 8);
}

/* Adds to the word that the test has left in the common memory. */
static int keep_adding(struct end *end, void *unused)
{
	for (int i = 0; i < ADDS; i++)
		add_one(end, (struct ibv_sge *)common + end->count);
	return 0;
}

static void add_from_two_processes(struct ibv_sge one, struct ibv_sge other)
{
	struct end *adders[2];

	memcpy(common, (struct ibv_sge[]){ one, other }, 2 * sizeof(one));
	for (int i = 0; i < 2; i++) {
		adders[i] = open_end(.apart = true);
		adders[i]->count = i;
		connect_ends(adders[i], add_qp(b));
	}
	for (int i = 0; i < 2; i++)
		start_on(adders[i], keep_adding);
	for (int i = 0; i < 2; i++)
		finish_on(adders[i]);
}

static void atomics_are_atomic_against_those_of_a_pinned_region(void **state)
{
	struct area pinned = {};
	struct ibv_sge word;

	open_areas(true);
	/* The fixture's buffer is shared memory, and has a second address. */
	add_from_two_processes(sge_at(b, 8, 8),
			       (struct ibv_sge){ (uintptr_t)b->memory + 8, 8,
						 area_of(b)->key });
	assert_int_equal(*(uint64_t *)(b->memory + 8), 2 * ADDS);

	map(b, 0, PAGE, READ_WRITE);
	word = in_area(b, 0, 8);
	add_from_two_processes(pin_first_page(&pinned), word);
	ON(b, do_show, word);
	assert_int_equal(*(uint64_t *)b->memory, 2 * ADDS);
	pin_first_page(&pinned);
}

static int add_until_stopped(struct end *end, void *unused)
{
	for (; !end->stop; end->count++)
		add_one(end, (struct ibv_sge *)common);
	return 0;
}

/* mremap() has a shareable block copied, from its start, into private pages. */
static void add_during_a_copy(void)
{
	const size_t size = 32 << 20;
	struct end *adder;
	uint64_t *block;

	block = memset(aligned_alloc(PAGE, size), 0, size);
	*(struct ibv_sge *)common =
		(struct ibv_sge){ (uintptr_t)block, 8, area_of(b)->key };
	adder = open_end(.apart = true);
	connect_ends(adder, add_qp(b));
	start_on(adder, add_until_stopped);
	while (!adder->count)
		sched_yield();
	assert_ptr_equal(mremap(block, size, size, 0), block);
	adder->stop = true;
	finish_on(adder);
	assert_int_equal(*block, adder->count);
	free(block);
}

static void a_block_that_becomes_private_loses_no_write(void **state)
{
	open_areas(true);
	/* On a busy machine the adder may sleep through one copy. */
	for (int round = 0; round < 3; round++)
		add_during_a_copy();
}

static int keep_remapping(struct end *end, void *unused)
{
	static const int protections[] = { HOLE, READ_WRITE, PROT_NONE };

	for (; !end->stop; end->count++) {
		struct pages pages = { *(struct ibv_sge *)common,
				       protections[end->count % 3] };

		do_map(end, &pages);
	}
	return 0;
}

/* UC drops what it cannot place, and carries on. */
static void mappings_may_change_under_traffic(void **state)
{
	apart = true;
	open_areas(false, .type = IBV_QPT_UC);
	*(struct ibv_sge *)common = in_area(b, PAGE, 2 * PAGE);
	map(b, 0, 4 * PAGE, READ_WRITE);
	start_on(b, keep_remapping);
	for (int i = 0; i < 300 || b->count < 300; i++) {
		post_work(a,
			  aimed_at(IBV_WR_RDMA_WRITE, in_area(b, 0, 4 * PAGE)));
		expect_done(a, 1, IBV_WR_RDMA_WRITE, 0);
	}
	b->stop = true;
	finish_on(b);
	expect_transfer(IBV_WR_RDMA_WRITE, 4 * PAGE);
}

static void a_forked_child_has_its_own_pages(void **state)
{
	int status, gate[2];
	pid_t child;

	open_areas(true);
	fill(b, 0, PAGE, 1);
	map(b, 0, PAGE, READ_WRITE);
	assert_int_equal(pipe(gate), 0);
	child = fork();
	if (!child)
		_exit(read(gate[0], &status, 1) != 1 ||
		      memcmp(pointer(area_of(b)->address), b->memory, PAGE));
	fill(a, 0, PAGE, 2);
	post_work(a, aimed_at(IBV_WR_RDMA_WRITE, in_area(b, 0, PAGE)));
	expect_done(a, 1, IBV_WR_RDMA_WRITE, PAGE);
	assert_int_equal(write(gate[1], "", 1), 1);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status | close(gate[0]) | close(gate[1]), 0);
	assert_holds(b, 0, PAGE, 2);
}

static void a_region_ends_with_its_process(void **state)
{
	apart = true;
	open_areas(true);
	map(b, 0, PAGE, READ_WRITE);
	kill_end(b);
	post_work(a, aimed_at(IBV_WR_RDMA_WRITE, in_area(b, 0, 8)));
	expect_send_error(a, 1, IBV_WC_RETRY_EXC_ERR);
}

static int change(int flags, size_t length, unsigned int access)
{
	const bool moves = flags & IBV_REREG_MR_CHANGE_TRANSLATION;

	return ibv_rereg_mr(area_of(b)->mr, flags, NULL,
			    moves ? pointer(area_of(b)->address) : NULL, length,
			    access) ?
		       errno :
		       0;
}

/* Replaces the first page, and tells whether the region has followed. */
static bool follows(void)
{
	static unsigned int seed;

	fill(b, 0, PAGE, ++seed);
	map(b, 0, PAGE, READ_WRITE);
	read_page(in_area(b, 0, PAGE));
	return !memcmp(a->memory, b->memory, PAGE);
}

static void reregistration_changes_range_rights_and_kind(void **state)
{
	enum {
		RANGE = IBV_REREG_MR_CHANGE_TRANSLATION,
		ACCESS = IBV_REREG_MR_CHANGE_ACCESS,
	};

	open_areas(true);
	assert_int_equal(change(ACCESS, 0,
				IBV_ACCESS_REMOTE_READ | IBV_ACCESS_ON_DEMAND),
			 0);
	assert_true(follows());
	post_work(a, aimed_at(IBV_WR_RDMA_WRITE, in_area(b, 0, 8)));
	expect_access_error(IBV_WR_RDMA_WRITE);

	assert_int_equal(change(RANGE, 2 * PAGE, 0), 0);
	assert_true(follows());
	map(b, 2 * PAGE, PAGE, READ_WRITE);
	post_work(a, aimed_at(IBV_WR_RDMA_READ, in_area(b, 2 * PAGE, 8)));
	expect_access_error(IBV_WR_RDMA_READ);

	assert_int_equal(change(ACCESS, 0, FULL_ACCESS), EOPNOTSUPP);
	assert_int_equal(change(RANGE | ACCESS, 2 * PAGE, FULL_ACCESS), EFAULT);
	assert_true(follows());
	assert_int_equal(change(RANGE | ACCESS, PAGE, FULL_ACCESS), 0);
	assert_false(follows());
	assert_int_equal(change(ACCESS, 0, ON_DEMAND), 0);
	assert_true(follows());
}

static size_t resident_pages(void *start, size_t pages)
{
	unsigned char flags[AREA_PAGES];
	size_t count = 0;

	assert_int_equal(mincore(start, pages * PAGE, flags), 0);
	while (pages)
		count += flags[--pages] & 1;
	return count;
}

static void only_advice_brings_pages_in(void **state)
{
	char *start = mmap(NULL, AREA_SIZE, READ_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct ibv_sge sges[2];
	struct ibv_mr *mr;

	a = open_end();
	assert_int_equal(madvise(start, AREA_SIZE, MADV_NOHUGEPAGE), 0);
	mr = ibv_reg_mr_iova2(a->pd, start, AREA_SIZE, 0, ON_DEMAND);
	assert_non_null(mr);
	assert_int_equal(resident_pages(start, AREA_PAGES), 0);

	for (size_t i = 0; i < 6; i++) {
		const enum ibv_advise_mr_advice advice = i % 3;

		sges[0] = (struct ibv_sge){ 8 * i * PAGE + 1, PAGE, mr->lkey };
		sges[1] = (struct ibv_sge){ (8 * i + 4) * PAGE, 1, mr->lkey };
		assert_int_equal(
			ibv_advise_mr(a->pd, advice,
				      i < 3 ? IBV_ADVISE_MR_FLAG_FLUSH : 0,
				      sges, 2),
			0);
		assert_int_equal(
			resident_pages(start + 8 * i * PAGE, 8),
			advice == IBV_ADVISE_MR_ADVICE_PREFETCH_NO_FAULT ? 0 :
									   3);
	}
	assert_int_equal(ibv_dereg_mr(mr) | munmap(start, AREA_SIZE), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ALSO_APART(every_transport_reaches_both_kinds_of_region),
		ALSO_LOSSLESS(holes_and_protections_are_access_errors),
		ALSO_APART(
			it_follows_the_mappings_where_a_pinned_region_does_not),
		ALSO_APART(an_implicit_region_ends_with_its_address_space),
		TEST(a_page_past_its_files_end_is_an_access_error),
		TEST(a_multicast_from_a_hole_fails),
		TEST(a_hole_fails_before_a_later_writes_bad_key),
		TEST(atomics_are_atomic_against_those_of_a_pinned_region),
		TEST(a_block_that_becomes_private_loses_no_write),
		TEST(mappings_may_change_under_traffic),
		TEST(a_forked_child_has_its_own_pages),
		TEST(a_region_ends_with_its_process),
		TEST(reregistration_changes_range_rights_and_kind),
		TEST(only_advice_brings_pages_in),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
