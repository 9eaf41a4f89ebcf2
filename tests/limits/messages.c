// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * A message of the port's max_msg_sz arrives, and a longer one does not. The
 * buffers are private memory, which another process can only reach by a call.
 *
 * The quick form spares memory: the pieces of a list overlap, so that of each
 * only the start is left to check.
 */
#include <sys/mman.h>

#include "../support/verbs/fixture.h"

#define PIECES	   24
#define QUICK_STEP 4096
#define SLACK	   4096

/* As seen by the process that owns it. */
struct buffer {
	uint64_t *words;
	size_t size;
	uint32_t lkey, rkey;
};

struct list {
	struct ibv_sge sges[PIECES];
};

static struct buffer ours, theirs;
static bool full;
static uint64_t longest;

static int map_buffer(struct end *end, void *argument)
{
	struct ibv_qp_init_attr init = { .qp_type = end->options.type,
					 .send_cq = end->send_cq,
					 .recv_cq = end->recv_cq,
					 .cap = { 1, 1, PIECES, PIECES, 0 } };
	struct buffer *buffer = argument;

	buffer->words = mmap(NULL, buffer->size, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	assert_true(buffer->words != MAP_FAILED);
	madvise(buffer->words, buffer->size, MADV_HUGEPAGE);
	end->other_mr =
		ibv_reg_mr(end->pd, buffer->words, buffer->size, FULL_ACCESS);
	assert_non_null(end->other_mr);
	buffer->lkey = end->other_mr->lkey;
	buffer->rkey = end->other_mr->rkey;
	adopt_qp(end, ibv_create_qp(end->pd, &init));
	return 0;
}

static void open_buffers(void)
{
	open_pair();
	longest = port_of(a).max_msg_sz;
	assert_true(longest >= 1 << 30);
	ours.size = full ? longest + SLACK :
			   longest / PIECES + PIECES * (QUICK_STEP + SLACK);
	theirs.size = ours.size;
	ON(a, map_buffer, ours);
	ON(b, map_buffer, theirs);
	connect_ends(a, b);
}

static int close_buffers(void **state)
{
	int err = tear_down(state);

	munmap(ours.words, ours.size);
	if (!apart)
		munmap(theirs.words, theirs.size);
	return err;
}

/* The last piece takes what the others leave. */
static struct list cut(const struct buffer *buffer, uint64_t length,
		       uint32_t piece)
{
	struct list list;

	for (uint64_t i = 0; i < PIECES; i++)
		list.sges[i] = (struct ibv_sge){
			(uintptr_t)buffer->words +
				i * (full ? piece : QUICK_STEP),
			i + 1 < PIECES ? piece : length - i * piece,
			buffer->lkey
		};
	return list;
}

static uint32_t usual_piece(void)
{
	return longest / PIECES & ~7;
}

/* No two words are alike. */
static int write_words(struct end *end, void *argument)
{
	struct buffer *buffer = argument;

	for (size_t i = 0; i < buffer->size / sizeof(uint64_t); i++)
		buffer->words[i] = ~i;
	return 0;
}

/* The size is that of what has been written. */
static int count_wrong_words(struct end *end, void *argument)
{
	struct buffer *buffer = argument;
	size_t count = buffer->size / sizeof(uint64_t);
	int wrong = !!buffer->words[count];

	for (size_t i = 0; i < count; i++)
		wrong += buffer->words[i] != ~i;
	return wrong;
}

static void expect_words(struct end *end, struct buffer buffer)
{
	buffer.size = full ? longest :
			     longest - (PIECES - 1) * (uint64_t)(usual_piece() -
								 QUICK_STEP);
	assert_int_equal(ON(end, count_wrong_words, buffer), 0);
}

static int receive_list(struct end *end, void *argument)
{
	struct list *list = argument;
	struct ibv_recv_wr *bad,
		wr = { .wr_id = 2, .sg_list = list->sges, .num_sge = PIECES };

	return ibv_post_recv(end->qp, &wr, &bad);
}

static void post_list(enum ibv_wr_opcode opcode, struct list list)
{
	struct ibv_send_wr *bad, wr = work_for(a, opcode, 1, 0, 0).wr;

	wr.sg_list = list.sges;
	wr.num_sge = PIECES;
	wr.wr.rdma.remote_addr = (uintptr_t)theirs.words;
	wr.wr.rdma.rkey = theirs.rkey;
	assert_int_equal(ibv_post_send(a->qp, &wr, &bad), 0);
}

static void the_longest_send_arrives(void **state)
{
	struct list scatter;

	open_buffers();
	write_words(a, &ours);
	/* Pieces that do not overlap need not match the sender's. */
	scatter = cut(&theirs, longest, usual_piece() - (full ? 12345 : 0));
	assert_int_equal(ON(b, receive_list, scatter), 0);
	post_list(IBV_WR_SEND, cut(&ours, longest, usual_piece()));
	expect_sent(a, 1);
	expect_received(b, 2, longest);
	expect_words(b, theirs);
	expect_traffic(a);
}

static void the_longest_write_and_read_arrive(void **state)
{
	open_buffers();
	write_words(a, &ours);
	receive(b, 2, 0, 0);
	post_list(IBV_WR_RDMA_WRITE_WITH_IMM,
		  cut(&ours, longest, usual_piece()));
	expect_done(a, 1, IBV_WR_RDMA_WRITE_WITH_IMM, longest);
	expect_arrival(b, 2, IBV_WR_RDMA_WRITE_WITH_IMM, longest, 0);
	expect_words(b, theirs);

	memset(ours.words, 0, ours.size);
	post_list(IBV_WR_RDMA_READ, cut(&ours, longest, usual_piece()));
	expect_done(a, 1, IBV_WR_RDMA_READ, longest);
	expect_words(a, ours);
	expect_traffic(a);
}

static void a_byte_more_is_a_length_error(void **state)
{
	static const enum ibv_wr_opcode opcodes[] = { IBV_WR_SEND,
						      IBV_WR_RDMA_WRITE,
						      IBV_WR_RDMA_READ };

	open_buffers();
	for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++) {
		struct list scatter = cut(&theirs, longest + 1, usual_piece());

		assert_int_equal(ON(b, receive_list, scatter), 0);
		post_list(opcodes[i], cut(&ours, longest + 1, usual_piece()));
		expect_send_error(a, 1, IBV_WC_LOC_LEN_ERR);
		expect_no_completion(b);
		expect_state(b, IBV_QPS_RTS);
		reconnect();
	}
}

static void a_list_of_four_gib_is_not_taken_for_an_empty_one(void **state)
{
	const size_t piece = (1ULL << 32) / SGES;
	struct ibv_sge scatter[SGES];
	struct work work;

	pair(.size = piece);
	work = work_for(a, IBV_WR_SEND, 1, 0, piece);
	work.wr.num_sge = SGES;
	for (int i = 0; i < SGES; i++) {
		work.sges[i] = sge_at(a, 0, piece);
		scatter[i] = sge_at(b, 0, piece);
	}
	assert_int_equal(try_receive(b, 2, scatter, SGES), 0);
	post(a, IBV_WR_SEND, 1, 0, 8);
	expect_sent(a, 1);
	expect_received(b, 2, 8);

	receive(b, 2, 0, 8);
	post_work(a, work);
	expect_send_error(a, 1, IBV_WC_LOC_LEN_ERR);
}

#define WITH_BUFFERS(test, state)                         \
	{                                                 \
#test, test, set_up, close_buffers, state \
	}

int main(void)
{
	const struct CMUnitTest quick[] = {
		WITH_BUFFERS(the_longest_send_arrives, &apart),
		WITH_BUFFERS(a_byte_more_is_a_length_error, NULL),
		TEST(a_list_of_four_gib_is_not_taken_for_an_empty_one),
	};
	const struct CMUnitTest slow[] = {
		WITH_BUFFERS(the_longest_send_arrives, NULL),
		WITH_BUFFERS(the_longest_write_and_read_arrive, NULL),
		WITH_BUFFERS(the_longest_write_and_read_arrive, &apart),
	};

	full = getenv("MFHCA_TEST_FULL");
	return cmocka_run_group_tests(quick, NULL, NULL) ||
	       (full && cmocka_run_group_tests(slow, NULL, NULL));
}
