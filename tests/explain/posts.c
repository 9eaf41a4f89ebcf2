// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The work requests that are refused as they are posted. */
#include "flaw.h"

#define ID	 0x52
#define BAD_BIND "a bind needs a window, and a region unless it is empty"

static void expect_words(const char *words)
{
	expect_line(a, "QP %#x: send 0x52 refused: %s", a->qpn, words);
}

static void expect_bad_post(struct work work, int err, const char *words)
{
	assert_int_equal(try_post(a, work), err);
	expect_words(words);
}

static void an_early_post_names_the_state(void **state)
{
	static const char *const states[] = { "RESET", "INIT", "RTR" };
	struct ibv_sge sge;

	open_pair();
	sge = sge_at(a, 0, 8);
	REFUSED(try_receive(a, ID, &sge, 1), EINVAL,
		"QP %#x: receive 0x52 refused: the QP is in RESET, and not yet in INIT",
		a->qpn);
	for (size_t i = 0; i < ARRAY_SIZE(states); i++) {
		bring_up(a, path_to(a, b), i);
		expect_bad_post(work_for(a, IBV_WR_SEND, ID, 0, 8), EINVAL,
				text("the QP is in %s, and not yet in RTS",
				     states[i]));
	}
}

static void a_send_names_its_flaw(void **state)
{
	struct ibv_qp_cap cap = (pair(), a->cap);
	const char *too_many = text("it has 99 SGEs, and max_send_sge is %u",
				    cap.max_send_sge);
	const struct {
		enum ibv_wr_opcode opcode;
		unsigned int flags, sges, length;
		const char *words;
	} cases[] = {
		{ 40, 0, 1, 8, "no chip here has opcode 40" },
		{ IBV_WR_SEND, 0, 99, 8, too_many },
		{ IBV_WR_SEND, IBV_SEND_INLINE, 99, 8, too_many },
		{ IBV_WR_SEND, 0, 1, 1U << 31,
		  "SGE 0 has 2147483648 bytes, over the limit of 2147483647" },
		{ IBV_WR_SEND, IBV_SEND_INLINE, 1, 4000,
		  text("it has 4000 inline bytes, and max_inline_data is %u",
		       cap.max_inline_data) },
		{ IBV_WR_RDMA_READ, IBV_SEND_INLINE, 1, 8,
		  "a READ or an atomic cannot be inline" },
		{ IBV_WR_ATOMIC_CMP_AND_SWP, 0, 2, 4,
		  "an atomic takes one SGE, not 2" },
	};
	struct work work;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		work = work_for(a, cases[i].opcode, ID, 0, cases[i].length);
		work.wr.send_flags = cases[i].flags;
		work.wr.num_sge = cases[i].sges;
		expect_bad_post(work, EINVAL, cases[i].words);
	}
	work = work_for(a, IBV_WR_SEND, ID, 0, 8);
	work.wr.send_flags = IBV_SEND_IP_CSUM;
	expect_bad_post(work, EOPNOTSUPP, "IBV_SEND_IP_CSUM is not supported");

	work = work_for(a, IBV_WR_BIND_MW, ID, 0, 0);
	if (is_chip("connectx"))
		expect_bad_post(work, EINVAL, BAD_BIND);
	else
		expect_bad_post(work, EOPNOTSUPP, "only ConnectX has BIND_MW");
}

static void a_send_names_what_its_transport_lacks(void **state)
{
	struct work work;

	pair(.type = IBV_QPT_UC);
	expect_bad_post(work_for(a, IBV_WR_RDMA_READ, ID, 0, 8), EINVAL,
			"UC QPs have no RDMA_READ");
	pair(.type = IBV_QPT_UD);
	expect_bad_post(work_for(a, IBV_WR_RDMA_WRITE, ID, 0, 8), EINVAL,
			"UD QPs have no RDMA_WRITE");
	work = work_for(a, IBV_WR_SEND, ID, 0, 8);
	work.wr.wr.ud.ah = NULL;
	expect_bad_post(work, EINVAL, "it has no address handle");
}

static void a_receive_names_its_flaw(void **state)
{
	struct ibv_recv_wr *bad, wr = { .wr_id = ID, .num_sge = 99 };
	struct ibv_srq_attr attr;

	a = open_end();
	b = open_end(.srq = true);
	connect_ends(a, b);
	assert_int_equal(ibv_query_srq(b->srq, &attr), 0);
	REFUSED(ibv_post_recv(a->qp, &wr, &bad), EINVAL,
		"QP %#x: receive 0x52 refused: it has 99 SGEs, over the limit of %u",
		a->qpn, a->cap.max_recv_sge);
	REFUSED(ibv_post_srq_recv(b->srq, &wr, &bad), EINVAL,
		"SRQ *: receive 0x52 refused: it has 99 SGEs, over the limit of %u",
		attr.max_sge);
	REFUSED(ibv_post_recv(b->qp, &wr, &bad), EINVAL,
		"QP %#x: receive 0x52 refused: the QP receives through an SRQ",
		b->qpn);
}

static struct ibv_qp_ex *open_extended(enum ibv_qp_type type,
				       uint64_t operations)
{
	union attributes attr;
	struct ibv_qp_ex *qp;

	open_pair(.type = type);
	attr = good_qp();
	attr.qp.qp_type = type;
	attr.qp.cap = a->cap;
	attr.qp.send_ops_flags = IBV_QP_EX_WITH_SEND | operations;
	adopt_qp(a, ibv_create_qp_ex(a->context, &attr.qp));
	a->cap = attr.qp.cap;
	connect_ends(a, b);
	qp = ibv_qp_to_qp_ex(a->qp);
	qp->wr_id = ID;
	return qp;
}

/* @calls come between the start and the end of a batch. */
#define BAD_BATCH(qp, calls, words)                            \
	do {                                                   \
		ibv_wr_start(qp);                              \
		calls;                                         \
		assert_int_equal(ibv_wr_complete(qp), EINVAL); \
		expect_words(words);                           \
	} while (0)

static void a_batch_names_its_first_flaw(void **state)
{
	struct ibv_qp_ex *qp = open_extended(IBV_QPT_RC, 0);
	struct ibv_ah_attr attr = path_to(a, b).ah_attr;

	a->ah = ibv_create_ah(a->pd, &attr);
	BAD_BATCH(qp,
		  (ibv_wr_set_sge(qp, 0, 0, 0), ibv_wr_set_sge(qp, 0, 0, 0)),
		  "a setter came before any operation");
	BAD_BATCH(qp, (ibv_wr_send(qp), ibv_wr_set_xrc_srqn(qp, 1)),
		  "only an XRC QP takes an SRQ number");
	BAD_BATCH(qp, (ibv_wr_send(qp), ibv_wr_set_ud_addr(qp, a->ah, 1, 1)),
		  "only a UD QP takes an address");
	BAD_BATCH(qp, (ibv_wr_send(qp), ibv_wr_set_sge_list(qp, 99, NULL)),
		  text("it has 99 SGEs, and max_send_sge is %u",
		       a->cap.max_send_sge));
	BAD_BATCH(qp,
		  (ibv_wr_send(qp),
		   ibv_wr_set_inline_data(qp, a->memory, 4000)),
		  text("it has 4000 inline bytes, and max_inline_data is %u",
		       a->cap.max_inline_data));
	move_to(a, IBV_QPS_RESET);
	BAD_BATCH(qp, ibv_wr_send(qp),
		  "the QP is in RESET, and not yet in RTS");

	qp = open_extended(IBV_QPT_UD, 0);
	BAD_BATCH(qp, (ibv_wr_send(qp), ibv_wr_set_ud_addr(qp, NULL, 1, 1)),
		  "it has no address handle");
	BAD_BATCH(qp, ibv_wr_rdma_read(qp, 1, 1), "UD QPs have no RDMA_READ");
}

static void connectx_names_the_flaw_in_a_batch_of_keys(void **state)
{
	struct ibv_qp_ex *qp = open_extended(
		IBV_QPT_RC, IBV_QP_EX_WITH_LOCAL_INV | IBV_QP_EX_WITH_BIND_MW);
	const struct ibv_mw_bind_info info = {};

	BAD_BATCH(qp, (ibv_wr_local_inv(qp, 1), ibv_wr_set_sge(qp, 0, 0, 0)),
		  "a bind or an invalidation takes no data");
	BAD_BATCH(qp, ibv_wr_bind_mw(qp, NULL, 1, &info), BAD_BIND);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		HEARD(an_early_post_names_the_state),
		HEARD(a_send_names_its_flaw),
		HEARD(a_send_names_what_its_transport_lacks),
		HEARD(a_receive_names_its_flaw),
		HEARD(a_batch_names_its_first_flaw),
		HEARD(connectx_names_the_flaw_in_a_batch_of_keys),
	};

	return RUN_HEARD(tests);
}
