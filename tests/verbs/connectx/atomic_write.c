// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* ATOMIC WRITE, an extension of the software card's. */
#include "../../support/verbs/extensions.h"

#define VALUE  0x0102030405060708
#define RECORD 3000
#define MIXED  0x0101010101010101ULL /* times a byte: all bytes alike */

static struct ibv_qp_ex *open_extended(enum ibv_qp_type type)
{
	open_pair(.type = type);
	return extend(IBV_QP_EX_WITH_ATOMIC_WRITE);
}

static _Atomic uint64_t *word_at(size_t offset)
{
	return (_Atomic uint64_t *)(b->memory + offset);
}

static void it_writes_eight_bytes_and_no_more(void **state)
{
	static const enum ibv_qp_type types[] = { IBV_QPT_RC,
						  IBV_QPT_XRC_SEND };

	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		open_extended(types[i]);
		assert_true(device_of(a).device_cap_flags_ex &
			    CAP_ATOMIC_WRITE);
		connect_serving(IBV_ACCESS_REMOTE_WRITE, 1);
		for (uint64_t n = 0; n < 3 * DEPTH; n++) {
			post_atomic_write(b->rkey, b->address + 64, VALUE + n);
			expect_success(1, IBV_WC_ATOMIC_WRITE);
			assert_int_equal(*word_at(64), VALUE + n);
		}
		assert_untouched(b, 0, 64);
		assert_untouched(b, 72, BUFFER_SIZE - 72);
		expect_no_completion(b);
	}
}

/* More of them than max_rd_atomic, with the other kinds between. */
static void it_keeps_its_place_in_a_batch(void **state)
{
	struct ibv_qp_ex *qp = open_extended(IBV_QPT_RC);

	connect_ends(a, b);
	fill(a, 0, RECORD, 1);
	for (uint64_t round = 1; round <= 20; round++) {
		ibv_wr_start(qp);
		for (uint64_t n = 0; n < DEPTH / 2; n++) {
			const uint64_t value = round * 100 + n;

			qp->wr_flags = 0;
			ibv_wr_rdma_write(qp, b->rkey, b->address + 8 * n);
			ibv_wr_set_sge(qp, a->lkey, a->address, RECORD);
			qp->wr_flags = n % 2 ? IBV_SEND_SIGNALED : 0;
			qp->wr_id = n;
			ibv_wr_atomic_write(qp, b->rkey, b->address + 8 * n,
					    &value);
		}
		assert_int_equal(ibv_wr_complete(qp), 0);
		for (uint64_t n = 1; n < DEPTH / 2; n += 2)
			expect_success(n, IBV_WC_ATOMIC_WRITE);
		for (uint64_t n = 0; n < DEPTH / 2; n++)
			assert_int_equal(*word_at(8 * n), round * 100 + n);
	}
}

/* Counts the words that it has seen change, and returns those that were torn.
 */
static int watch(struct end *end, void *unused)
{
	const _Atomic uint64_t *words = (void *)(uintptr_t)end->address;
	uint64_t last[8] = {};
	int torn = 0;

	for (size_t turn = 1; !end->stop; turn++) {
		const uint64_t word = words[turn % 8];

		torn += word != (uint8_t)word * MIXED;
		end->count += word != last[turn % 8];
		last[turn % 8] = word;
		if (turn % 4096 == 0)
			relax();
	}
	return torn;
}

/* The kernel's copies differ by a word's place in its page. */
static void a_watcher_never_sees_half_of_one(void **state)
{
	open_extended(IBV_QPT_RC);
	connect_ends(a, b);
	start_on(b, watch);
	for (uint64_t n = 0; n < (on_wire ? 200 : 20000) || !b->count; n++) {
		post_atomic_write(b->rkey, b->address + n % 8 * 8,
				  n % 251 * MIXED);
		expect_success(1, IBV_WC_ATOMIC_WRITE);
	}
	b->stop = true;
	assert_int_equal(finish_on(b), 0);
}

/* A small SEND into private memory is placed late. */
static void it_comes_after_an_earlier_send(void **state)
{
	open_extended(IBV_QPT_RC);
	connect_ends(a, b);
	fill(a, 0, 16, 1);
	receive(b, 1, 0, 16);
	post(a, IBV_WR_SEND, 2, 0, 16);
	post_atomic_write(b->rkey, b->address + 8, VALUE);
	expect_sent(a, 2);
	expect_success(1, IBV_WC_ATOMIC_WRITE);
	expect_received(b, 1, 16);
	assert_filled(b, 0, 8, 1);
	assert_int_equal(*word_at(8), VALUE);
}

static void a_misaligned_one_is_an_invalid_request(void **state)
{
	open_extended(IBV_QPT_RC);
	for (int offset = 1; offset < 8; offset += 3) {
		connect_ends(a, b);
		post_atomic_write(b->rkey, b->address + offset, VALUE);
		expect_refusal(IBV_WC_REM_INV_REQ_ERR);
	}
}

static void it_needs_the_rights_of_a_write(void **state)
{
	const unsigned int others = FULL_ACCESS & ~IBV_ACCESS_REMOTE_WRITE;

	open_extended(IBV_QPT_RC);
	connect_ends(a, b);
	post_atomic_write(add_region(b, .length = 64, .access = others).rkey,
			  b->address, VALUE);
	expect_refusal(IBV_WC_REM_ACCESS_ERR);

	connect_ends(a, b);
	post_atomic_write(
		add_region(b, .length = 63, .access = FULL_ACCESS).rkey,
		b->address + 56, VALUE);
	expect_refusal(IBV_WC_REM_ACCESS_ERR);

	connect_serving(others, 4);
	post_atomic_write(b->rkey, b->address, VALUE);
	expect_refusal(IBV_WC_REM_INV_REQ_ERR);

	connect_serving(FULL_ACCESS, 0);
	post_atomic_write(b->rkey, b->address, VALUE);
	expect_refusal(IBV_WC_REM_INV_REQ_ERR);
}

static void only_a_reliable_qp_has_it(void **state)
{
	struct ibv_qp_init_attr_ex attr = {
		.comp_mask = IBV_QP_INIT_ATTR_PD |
			     IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.send_ops_flags = IBV_QP_EX_WITH_ATOMIC_WRITE,
	};

	a = open_end();
	attr.pd = a->pd;
	attr.send_cq = attr.recv_cq = a->send_cq;
	for (attr.qp_type = IBV_QPT_UC; attr.qp_type <= IBV_QPT_UD;
	     attr.qp_type++)
		assert_refused(ibv_create_qp_ex(a->context, &attr), EOPNOTSUPP);
}

static void an_aborted_one_is_not_sent(void **state)
{
	struct ibv_qp_ex *qp = open_extended(IBV_QPT_RC);

	connect_ends(a, b);
	ibv_wr_start(qp);
	for (int i = 0; i < 2; i++)
		ibv_wr_atomic_write(qp, b->rkey, b->address, "12345678");
	ibv_wr_abort(qp);
	expect_traffic(a);
	assert_untouched(b, 0, 8);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ALSO_APART(it_writes_eight_bytes_and_no_more),
		ALSO_APART(it_keeps_its_place_in_a_batch),
		APART(a_watcher_never_sees_half_of_one),
		ALSO_APART(it_comes_after_an_earlier_send),
		ALSO_APART(a_misaligned_one_is_an_invalid_request),
		ALSO_APART(it_needs_the_rights_of_a_write),
		TEST(only_a_reliable_qp_has_it),
		TEST(an_aborted_one_is_not_sent),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
