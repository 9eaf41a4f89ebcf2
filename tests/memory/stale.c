// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Requests that use a region whose memory the program has given up. The owner
 * is told, and the addresses' next owner is never touched. The request finds
 * the old pages, or fails where those could not be kept.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/shm.h>
#include <sys/wait.h>

#include "../support/verbs/heard.h"
#include "owner.h"

#define OLD   1
#define NEXT  2
#define LARGE (256 * PAGE)

#define ADDITIONS 20000
/* Older headers lack these MADV_ values. */
#define GUARD_INSTALL 102
#define GUARD_REMOVE  103

/* Each returns a region of OLD bytes that have gone, and their next owner. */
typedef struct ibv_mr *give_up_fn(uint8_t **next);

static struct ibv_mr *by_munmap(uint8_t **next)
{
	struct ibv_mr *mr = register_memory(new_mapping(NULL, SIZE, OLD), SIZE);

	assert_int_equal(munmap(mr->addr, SIZE), 0);
	*next = new_mapping(mr->addr, SIZE, NEXT);
	return mr;
}

static struct ibv_mr *by_mapping_over(uint8_t **next)
{
	struct ibv_mr *mr = register_memory(new_mapping(NULL, SIZE, OLD), SIZE);

	*next = mmap(mr->addr, SIZE, WRITABLE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
	memset(*next, NEXT, SIZE);
	return mr;
}

static struct ibv_mr *by_madvise(uint8_t **next)
{
	struct ibv_mr *mr = register_memory(new_mapping(NULL, SIZE, OLD), SIZE);

	assert_int_equal(madvise(mr->addr, SIZE, MADV_DONTNEED), 0);
	*next = memset(mr->addr, NEXT, SIZE);
	return mr;
}

static struct ibv_mr *by_free_of(void *block, uint8_t **next)
{
	struct ibv_mr *mr = register_memory(memset(block, OLD, LARGE), SIZE);

	free(block);
	assert_false(is_mapped(mr->addr));
	*next = new_mapping((void *)((uintptr_t)mr->addr & -PAGE), 2 * SIZE,
			    NEXT);
	return mr;
}

static struct ibv_mr *by_free(uint8_t **next)
{
	return by_free_of(malloc(LARGE), next);
}

static struct ibv_mr *by_free_of_an_aligned_block(uint8_t **next)
{
	return by_free_of(valloc(LARGE), next);
}

static struct ibv_mr *by_realloc(uint8_t **next)
{
	uint8_t *block = memset(malloc(LARGE), OLD, LARGE);
	struct ibv_mr *mr = register_memory(block + LARGE / 2, SIZE);

	block = realloc(block, LARGE / 4);
	assert_false(is_mapped(mr->addr));
	*next = new_mapping((void *)((uintptr_t)mr->addr & -PAGE), 2 * SIZE,
			    NEXT);
	free(block);
	return mr;
}

static struct ibv_mr *by_munmap_around_a_hole(uint8_t **next)
{
	uint8_t *memory = new_mapping(NULL, 3 * LARGE, OLD);
	struct ibv_mr *mr = register_memory(memory, LARGE);

	assert_int_equal(munmap(memory + LARGE, LARGE), 0);
	assert_int_equal(munmap(memory, 3 * LARGE), 0);
	*next = new_mapping(memory, 3 * LARGE, NEXT);
	return mr;
}

static struct ibv_mr *by_free_of_a_protected_block(uint8_t **next)
{
	uint8_t *block = new_block(LARGE, OLD);
	struct ibv_mr *mr = register_memory(block, SIZE);

	assert_int_equal(mprotect(block, PAGE, PROT_READ), 0);
	assert_int_equal(mprotect(block, PAGE, WRITABLE), 0);
	free(block);
	*next = new_mapping(mr->addr, SIZE, NEXT);
	return mr;
}

static struct ibv_mr *by_shmdt_after_a_fork(uint8_t **next)
{
	const int id = shmget(IPC_PRIVATE, SIZE, 0600);
	uint8_t *segment = shmat(id, NULL, 0);
	struct ibv_mr *mr;
	pid_t child;

	assert_int_equal(shmctl(id, IPC_RMID, NULL), 0);
	mr = register_memory(memset(segment, OLD, SIZE), SIZE);
	child = fork();
	if (!child)
		_exit(0);
	expect_clean_exit(child);
	assert_int_equal(shmdt(segment), 0);
	*next = new_mapping(segment, SIZE, NEXT);
	return mr;
}

static struct ibv_mr *by_sbrk(uint8_t **next)
{
	uint8_t *memory;
	struct ibv_mr *mr;

	sbrk(-(uintptr_t)sbrk(0) % PAGE);
	memory = memset(sbrk(SIZE), OLD, SIZE);
	mr = register_memory(memory, SIZE);
	assert_ptr_equal(sbrk(-SIZE), memory + SIZE);
	*next = memset(sbrk(SIZE), NEXT, SIZE);
	return mr;
}

static give_up_fn *const ways[] = {
	by_munmap,
	by_munmap_around_a_hole,
	by_mapping_over,
	by_madvise,
	by_free,
	by_free_of_an_aligned_block,
	by_free_of_a_protected_block,
	by_realloc,
	by_shmdt_after_a_fork,
	by_sbrk,
};

static void expect_told(struct end *owner)
{
	await_line();
	expect_line(owner, "has since been*");
}

/* A registration cache does this all the time. */
static void a_region_that_nothing_uses_draws_no_line(void **state)
{
	pair(.size = PEER_SIZE);
	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		uint8_t *next;
		struct ibv_mr *stale = ways[i](&next);
		struct ibv_mr *fresh = register_memory(next, SIZE);

		expect_peer_reads(fresh, NEXT);
		expect_traffic(a);
		deregister(stale);
		peer_writes(fresh, 3);
		assert_true(is_all(next, SIZE, 3));
		deregister(fresh);
	}
}

static void protected_memory_has_not_been_given_up(void **state)
{
	uint8_t *memory = new_mapping(NULL, SIZE, 0);
	struct ibv_mr *mr;

	pair(.size = PEER_SIZE);
	mr = register_memory(memory, SIZE);
	assert_int_equal(mprotect(memory, SIZE, PROT_READ), 0);
	peer_writes(mr, 3);
	assert_true(is_all(memory, SIZE, 3));
	deregister(mr);
}

static void a_break_that_linux_ignores_takes_no_pages(void **state)
{
	static uint8_t data[SIZE];
	struct ibv_mr *mr;

	pair(.size = PEER_SIZE);
	mr = register_memory(memset(data, OLD, SIZE), SIZE);
	brk((void *)PAGE);
	assert_true(is_all(data, SIZE, OLD));
	peer_writes(mr, 3);
	assert_true(is_all(data, SIZE, 3));
	deregister(mr);
}

static void send_from(const struct ibv_mr *mr)
{
	struct work work = work_for(a, IBV_WR_SEND, 1, 0, SIZE);

	work.sges[0] = (struct ibv_sge){ (uintptr_t)mr->addr, SIZE, mr->lkey };
	memset(b->memory, 0, SIZE);
	receive(b, 2, 0, SIZE);
	post_work(a, work);
}

static void receive_into(const struct ibv_mr *mr)
{
	struct ibv_sge room = { (uintptr_t)mr->addr, SIZE, mr->lkey };

	assert_int_equal(try_receive(a, 2, &room, 1), 0);
	post(b, IBV_WR_SEND, 1, 0, 64);
}

enum use {
	PEER_READS,
	PEER_WRITES,
	OWNER_SENDS,
	OWNER_RECEIVES,
	USES
};

static void expect_old_pages(enum use use, const struct ibv_mr *mr)
{
	if (use == PEER_READS) {
		expect_peer_reads(mr, OLD);
	} else if (use == PEER_WRITES) {
		peer_writes(mr, 3);
	} else if (use == OWNER_SENDS) {
		send_from(mr);
		expect_sent(a, 1);
		expect_received(b, 2, SIZE);
		assert_true(is_all(b->memory, SIZE, OLD));
	} else {
		receive_into(mr);
		expect_sent(b, 1);
		expect_received(a, 2, 64);
	}
}

static void the_owner_is_told_of_a_request(void **state)
{
	pair(.size = PEER_SIZE);
	for (size_t i = 0; i < ARRAY_SIZE(ways) * USES; i++) {
		uint8_t *next;
		struct ibv_mr *mr = ways[i / USES](&next);

		expect_no_line();
		expect_old_pages(i % USES, mr);
		expect_told(a);
		assert_true(is_all(next, SIZE, NEXT));
		deregister(mr);
	}
}

static void expect_failure(struct end *end, struct ibv_cq *cq)
{
	assert_int_not_equal(next_completion(end, cq).status, IBV_WC_SUCCESS);
}

static void expect_refusal(enum use use, const struct ibv_mr *mr)
{
	memset(b->memory, 0, SIZE);
	if (use == OWNER_SENDS) {
		send_from(mr);
		expect_failure(a, a->send_cq);
	} else if (use == OWNER_RECEIVES) {
		receive_into(mr);
		expect_failure(a, a->recv_cq);
	} else {
		post_work(b, peer_work(use == PEER_READS ? IBV_WR_RDMA_READ :
							   IBV_WR_RDMA_WRITE,
				       mr, SIZE));
		expect_failure(b, b->send_cq);
	}
	assert_true(is_all(b->memory, SIZE, 0));
	expect_among_lines("has since been");
}

static bool is_resident(const void *address)
{
	unsigned char resident;

	return !mincore((void *)((uintptr_t)address & -PAGE), PAGE,
			&resident) &&
	       resident & 1;
}

struct heap {
	/* With a block above it, only malloc_trim() gives the pages back. */
	bool is_trimmed;
	bool is_main;
	struct ibv_mr *mr;
	uint8_t *next;
};

/* Earlier tests may have left gaps in the main heap, which this fills. */
static void *malloc_at_top(const struct heap *heap)
{
	uint8_t *block;

	do {
		block = malloc(LARGE);
	} while (heap->is_main &&
		 block + malloc_usable_size(block) + mallinfo2().keepcost <
			 (uint8_t *)sbrk(0));
	return block;
}

static void *shrink_heap(void *argument)
{
	struct heap *heap = argument;
	/* What registration allocates goes here, and not above the block. */
	void *volatile room = malloc(SIZE), *volatile wall = malloc(SIZE);
	uint8_t *block = memset(malloc_at_top(heap), OLD, LARGE);
	void *volatile above = heap->is_trimmed ? malloc(2 * LARGE) : NULL;

	free(room);
	heap->mr = register_memory(block + LARGE / 2, SIZE);
	free(block);
	if (heap->is_trimmed)
		malloc_trim(0);
	assert_false(is_resident(heap->mr->addr));
	heap->next = memset(malloc(LARGE), NEXT, LARGE);
	assert_in_range((uintptr_t)heap->mr->addr, (uintptr_t)heap->next,
			(uintptr_t)heap->next + LARGE - SIZE);
	free(above);
	free(wall);
	return NULL;
}

static void expect_heap_to_be_spared(bool in_thread)
{
	mallopt(M_MMAP_THRESHOLD, 4 * LARGE);
	for (int i = 0; i < 2 * USES; i++) {
		struct heap heap = { .is_trimmed = i >= USES,
				     .is_main = !in_thread };
		pthread_t thread;

		pair(.size = PEER_SIZE);
		if (in_thread)
			assert_int_equal(pthread_create(&thread, NULL,
							shrink_heap, &heap) ||
						 pthread_join(thread, NULL),
					 0);
		else
			shrink_heap(&heap);
		expect_no_line();
		expect_refusal(i % USES, heap.mr);
		assert_true(is_all(heap.next, LARGE, NEXT));
		deregister(heap.mr);
		free(heap.next);
	}
}

static void pages_that_the_main_heap_gave_back_are_refused(void **state)
{
	expect_heap_to_be_spared(false);
}

static void pages_that_an_arena_gave_back_are_refused(void **state)
{
	expect_heap_to_be_spared(true);
}

static void *free_in_thread(void *memory)
{
	free(memory);
	return NULL;
}

/* The chunk at the top stays in the thread's cache until the thread ends. */
static void pages_that_an_ending_thread_gave_back_are_refused(void **state)
{
	struct heap heap = { .is_main = true };
	void *volatile room, *volatile wall, *top;
	pthread_t thread;
	uint8_t *block;

	mallopt(M_MMAP_THRESHOLD, 4 * LARGE);
	pair(.size = PEER_SIZE);
	room = malloc(SIZE);
	wall = malloc(SIZE);
	block = memset(malloc_at_top(&heap), OLD, LARGE);
	do
		top = malloc(1000);
	while (top < (void *)block);
	free(room);
	heap.mr = register_memory(block + LARGE / 2, SIZE);
	free(block);
	assert_true(is_resident(heap.mr->addr));
	assert_int_equal(pthread_create(&thread, NULL, free_in_thread, top) ||
				 pthread_join(thread, NULL),
			 0);
	assert_false(is_resident(heap.mr->addr));
	heap.next = memset(malloc(LARGE), NEXT, LARGE);
	expect_refusal(PEER_WRITES, heap.mr);
	assert_true(is_all(heap.next, LARGE, NEXT));
	deregister(heap.mr);
	free(heap.next);
	free(wall);
}

/* Linux before 6.13 refuses the advice, and then the memory must be intact. */
static void guard_pages_leave_a_region_its_own(void **state)
{
	pair(.size = PEER_SIZE);
	for (int is_block = 0; is_block < 2; is_block++) {
		uint8_t *memory = is_block ? new_block(SIZE, OLD) :
					     new_mapping(NULL, SIZE, OLD);
		struct ibv_mr *mr = register_memory(memory, SIZE);
		const bool is_guarded = !madvise(memory, SIZE, GUARD_INSTALL);

		assert_int_equal(is_guarded, !syscall(SYS_madvise, 0UL, 0UL,
						      GUARD_INSTALL));
		expect_peer_reads(mr, OLD);
		if (is_guarded) {
			expect_told(a);
			assert_int_equal(getentropy(memory, 1), -1);
			assert_int_equal(madvise(memory, SIZE, GUARD_REMOVE),
					 0);
		}
		peer_writes(mr, 3);
		assert_true(is_all(memory, SIZE, is_guarded ? 0 : 3));
		deregister(mr);
	}
}

static int add_ones(struct end *end, void *unused)
{
	struct work add;

	b = end;
	add = peer_work(IBV_WR_ATOMIC_FETCH_AND_ADD,
			(struct ibv_mr *)(end->memory + PAGE), 8);
	for (int i = 0; i < ADDITIONS; i++) {
		post_work(end, add);
		expect_done(end, 1, add.wr.opcode, 8);
	}
	return 0;
}

static void regions_from_before_and_after_a_move_share_atomics(void **state)
{
	uint64_t *word = (uint64_t *)new_mapping(NULL, SIZE, 0);
	struct end *peers[2] = { open_end(.apart = true, .size = PEER_SIZE),
				 open_end(.apart = true, .size = PEER_SIZE) };
	struct ibv_mr *regions[2];

	a = open_end();
	regions[0] = register_memory(word, SIZE);
	word = mremap(word, SIZE, SIZE, MREMAP_MAYMOVE | MREMAP_FIXED,
		      new_mapping(NULL, SIZE, 0));
	regions[1] = register_memory(word, SIZE);
	for (int i = 0; i < 2; i++) {
		connect_ends(add_qp(a), peers[i]);
		memcpy(peers[i]->memory + PAGE, regions[i], sizeof(**regions));
	}
	for (int i = 0; i < 2; i++)
		start_on(peers[i], add_ones);
	for (int i = 0; i < 2; i++) {
		assert_int_equal(finish_on(peers[i]), 0);
		deregister(regions[i]);
	}
	expect_told(a);
	assert_int_equal(*word, 2 * ADDITIONS);
}

/* Each unmapping cuts a region, and so needs a record of the new piece. */
static void a_hole_in_an_unmapped_range_gets_no_records(void **state)
{
	const size_t cuts = 1100, hole = 64 * PAGE;
	uint8_t *memory, *filler;
	struct ibv_mr *mr;

	pair(.size = PEER_SIZE);
	memory = new_mapping(NULL, hole + cuts * PAGE, OLD);
	mr = register_memory(memory + hole, cuts * PAGE);
	assert_int_equal(munmap(memory, hole), 0);
	/* Linux takes the highest gap that fits. */
	do
		filler = mmap(NULL, hole / 4, PROT_NONE,
			      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	while (filler >= memory + hole);
	assert_int_equal(munmap(filler, hole / 4), 0);
	for (size_t i = 1; i <= cuts; i++)
		assert_int_equal(munmap(memory, hole + i * PAGE), 0);
	expect_peer_reads(mr, OLD);
	expect_told(a);
	deregister(mr);
}

static void fork_support_is_not_needed(void **state)
{
	assert_int_equal(ibv_is_fork_initialized(), IBV_FORK_UNNEEDED);
}

static void a_closed_library_is_refused(void **state)
{
	void *library = dlopen(LIBRARY, RTLD_NOW);
	struct ibv_mr *mr;
	uint8_t *next;

	assert_non_null(library);
	pair(.size = PEER_SIZE);
	mr = register_memory(dlsym(library, "library_data"), SIZE);
	receive_into(mr);
	expect_sent(b, 1);
	assert_int_equal(dlclose(library), 0);
	expect_received(a, 2, 64);
	next = new_mapping(mr->addr, SIZE, NEXT);
	assert_ptr_equal(next, mr->addr);
	expect_refusal(PEER_WRITES, mr);
	assert_true(is_all(next, SIZE, NEXT));
	deregister(mr);
}

struct stack {
	pthread_barrier_t barrier;
	bool registers_itself;
	uint8_t *buffer;
	struct ibv_mr *mr;
};

static void *lend_stack(void *argument)
{
	struct stack *stack = argument;
	uint8_t buffer[SIZE];

	stack->buffer = memset(buffer, stack->mr ? NEXT : OLD, SIZE);
	if (!stack->mr && stack->registers_itself)
		stack->mr = register_memory(buffer, SIZE);
	pthread_barrier_wait(&stack->barrier);
	pthread_barrier_wait(&stack->barrier);
	return NULL;
}

/* The second thread gets the first one's stack. */
static void an_ended_threads_stack_is_refused(void **state)
{
	for (int i = 0; i < 2; i++) {
		struct stack stack = { .registers_itself = i };

		pair(.size = PEER_SIZE);
		pthread_barrier_init(&stack.barrier, NULL, 2);
		for (int is_next = 0; is_next < 2; is_next++) {
			pthread_t thread;

			assert_int_equal(pthread_create(&thread, NULL,
							lend_stack, &stack),
					 0);
			pthread_barrier_wait(&stack.barrier);
			stack.mr = stack.mr ?:
					      register_memory(stack.buffer, SIZE);
			assert_ptr_equal(stack.buffer, stack.mr->addr);
			if (is_next)
				expect_refusal(PEER_WRITES, stack.mr);
			else
				expect_peer_reads(stack.mr, OLD);
			assert_true(is_all(stack.buffer, SIZE,
					   is_next ? NEXT : OLD));
			pthread_barrier_wait(&stack.barrier);
			assert_int_equal(pthread_join(thread, NULL), 0);
		}
		deregister(stack.mr);
	}
}

/* These run in a's process, which is apart. */
static int register_block_or_mapping(struct end *end, void *argument)
{
	struct ibv_mr *mr = argument;

	a = end;
	*mr = *register_memory(mr->length ? new_block(SIZE, OLD) :
					    new_mapping(NULL, SIZE, OLD),
			       SIZE);
	return 0;
}

static int hand_over_to_a_child(struct end *end, void *unused)
{
	if (fork())
		_exit(0);
	end->pid = getpid();
	/* Queues do not outlive the process that made them. */
	end->send_cq = end->recv_cq =
		ibv_create_cq(end->context, DEPTH, end, NULL, 0);
	return !end->send_cq;
}

static int has_old_bytes(struct end *end, void *argument)
{
	const struct ibv_mr *mr = argument;

	return is_all(mr->addr, SIZE, OLD);
}

static void outlive_the_owner(bool is_block)
{
	struct ibv_mr mr = { .length = is_block };
	pid_t parent;

	assert_int_equal(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
	a = open_end(.apart = true);
	b = open_end(.size = PEER_SIZE);
	parent = a->pid;
	ON(a, register_block_or_mapping, mr);
	assert_int_equal(run_on(a, hand_over_to_a_child, NULL, 0), 0);
	expect_clean_exit(parent);
	connect_ends(add_qp(a), b);

	if (is_block && !has_private_memory()) {
		expect_peer_reads(&mr, OLD);
		peer_writes(&mr, 3);
		expect_peer_reads(&mr, 3);
		expect_among_lines("has since been");
	} else {
		expect_refusal(PEER_WRITES, &mr);
	}
	assert_true(ON(a, has_old_bytes, mr));
	kill_end(a);
}

static void private_pages_go_with_their_process(void **state)
{
	outlive_the_owner(false);
}

static void an_aligned_block_outlives_its_process(void **state)
{
	outlive_the_owner(true);
}

/* The C library must give each large block a mapping of its own. */
static int set_up_heap(void **state)
{
	mallopt(M_MMAP_THRESHOLD, LARGE / 8);
	mallopt(M_TRIM_THRESHOLD, LARGE / 8);
	mallopt(M_TOP_PAD, 0);
	return set_up(state);
}

#define AS(name, test, state)                                     \
	{                                                         \
		name, test, set_up_heap, tear_down_quietly, state \
	}
#define ONCE(test)	AS(#test, test, NULL)
#define BOTH_WAYS(test) ONCE(test), AS(#test " (apart)", test, &apart)

int main(void)
{
	const struct CMUnitTest tests[] = {
		BOTH_WAYS(a_region_that_nothing_uses_draws_no_line),
		BOTH_WAYS(protected_memory_has_not_been_given_up),
		ONCE(a_break_that_linux_ignores_takes_no_pages),
		BOTH_WAYS(the_owner_is_told_of_a_request),
		BOTH_WAYS(pages_that_the_main_heap_gave_back_are_refused),
		BOTH_WAYS(pages_that_an_arena_gave_back_are_refused),
		ONCE(pages_that_an_ending_thread_gave_back_are_refused),
		BOTH_WAYS(guard_pages_leave_a_region_its_own),
		ONCE(regions_from_before_and_after_a_move_share_atomics),
		ONCE(a_hole_in_an_unmapped_range_gets_no_records),
		ONCE(fork_support_is_not_needed),
		BOTH_WAYS(a_closed_library_is_refused),
		BOTH_WAYS(an_ended_threads_stack_is_refused),
		ONCE(private_pages_go_with_their_process),
		ONCE(an_aligned_block_outlives_its_process),
	};

	return RUN_HEARD(tests);
}
