// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * CQEs, given to the provider by the mock of each chip. The device keeps to the
 * rules of ownership, and may write anything else.
 */
#include <fcntl.h>

#include <mfhca/hw/cx_queue.h>

#include "../support/provider/mock.h"
#include "fuzz.h"

#define CQE_WORDS   8
#define OWNER	    0x80
#define MOST_POLLED 8
#define EXTENDED    0x04 /* in a variant, beside the chip */

enum kind {
	COMPLETE,
	POLL,
	POST,
	RESET,
	DESTROY,
	RESIZE,
	KINDS
};

/* What a step can post to, reset or destroy. */
enum owner {
	PLAIN_QP,
	SHARING_QP,
	XRC_SRQ,
	OWNERS
};

/* The mock has one device at a time, so each chip's is put aside. */
static struct device {
	struct ibv_context *context;
	struct ibv_pd *pd, *domain;
	struct ibv_xrcd *xrcd;
	struct mock mock;
} devices[CHIPS];

static struct ibv_cq_ex *extended_cq;
static struct ibv_qp *qps[XRC_SRQ];
static struct ibv_srq *srq, *xrc_srq;
static uint64_t next_id;
static unsigned int allocations_before;

static void create_cq(bool extended)
{
	struct ibv_cq_init_attr_ex attr = {
		.cqe = 15,
		.comp_mask = IBV_CQ_INIT_ATTR_MASK_PD,
		.parent_domain = devices[chip].domain,
	};

	if (extended) {
		attr.comp_mask |= IBV_CQ_INIT_ATTR_MASK_FLAGS;
		attr.flags = IBV_CREATE_CQ_ATTR_SINGLE_THREADED;
		attr.wc_flags = is_connectx(chip) ?
					IBV_WC_EX_WITH_COMPLETION_TIMESTAMP :
					IBV_WC_STANDARD_FLAGS;
	}
	extended_cq = ibv_create_cq_ex(context, &attr);
	assert_non_null(extended_cq);
	cq = ibv_cq_ex_to_cq(extended_cq);
}

static struct ibv_srq *create_xrc_srq(void)
{
	struct ibv_srq_init_attr_ex attr = {
		.attr = { .max_wr = 3, .max_sge = 1 },
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD |
			     IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ,
		.srq_type = IBV_SRQT_XRC,
		.pd = devices[chip].domain,
		.xrcd = devices[chip].xrcd,
		.cq = cq,
	};
	struct ibv_srq *made = ibv_create_srq_ex(context, &attr);

	assert_non_null(made);
	return made;
}

/* The rings come from the program's allocator, so that ASan knows their ends.
 */
void target_begin(uint8_t variant)
{
	struct ibv_pd *domain;

	chip = variant % CHIPS;
	context = devices[chip].context;
	domain = devices[chip].domain;
	mock = devices[chip].mock;
	allocations_before = program_allocations;
	next_id = 0;
	create_cq(variant & EXTENDED);
	srq = try_create_srq(domain);
	assert_non_null(srq);
	qps[PLAIN_QP] = create_ready_qp(domain, NULL);
	qps[SHARING_QP] = create_ready_qp(domain, srq);
	xrc_srq = is_connectx(chip) ? create_xrc_srq() : NULL;
}

static bool destroy(uint8_t owner)
{
	owner %= OWNERS;
	if (owner == XRC_SRQ && xrc_srq) {
		assert_int_equal(ibv_destroy_srq(xrc_srq), 0);
		xrc_srq = NULL;
	} else if (owner != XRC_SRQ && qps[owner]) {
		assert_int_equal(ibv_destroy_qp(qps[owner]), 0);
		qps[owner] = NULL;
	}
	return true;
}

void target_end(void)
{
	for (enum owner owner = PLAIN_QP; owner < OWNERS; owner++)
		destroy(owner);
	assert_int_equal(ibv_destroy_srq(srq), 0);
	assert_int_equal(ibv_destroy_cq(cq), 0);
	assert_int_equal(mock.live, devices[chip].mock.live);
	assert_int_equal(program_allocations, allocations_before);
}

static bool has_room(const struct device_cq *ring)
{
	if (chip != TAVOR)
		return device_backlog(ring) < ring->size - 1;
	/* The mock sees too few of Tavor's doorbells to count by them. */
	return mfhca_from_be32(device_entry(ring, ring->produced + 1)[7]) &
	       OWNER;
}

static bool complete(struct bytes bytes)
{
	struct device_cq *ring = &mock.objects[cq->handle].cq;
	__be32 *entry = device_entry(ring, ring->produced), words[CQE_WORDS];
	__u32 owner = is_connectx(chip) ? device_owner(ring, ring->produced) :
					  0;

	if (!has_room(ring))
		return false;
	TAKE(&bytes, words);
	words[7] = mfhca_to_be32((mfhca_from_be32(words[7]) & ~OWNER) | owner);
	memcpy(entry, words, sizeof(words));
	ring->produced++;
	return true;
}

/* A WQE that was never posted has no id, but any other is the program's. */
static void check(uint64_t id, enum ibv_wc_status status, __u32 qpn)
{
	bool known = xrc_srq && qpn & CX_QPN_XRC;

	for (enum owner owner = PLAIN_QP; owner < XRC_SRQ; owner++)
		known |= qps[owner] && qps[owner]->qp_num == qpn;
	assert_true(known);
	assert_in_range(id, 0, next_id);
	assert_in_range(status, IBV_WC_SUCCESS, IBV_WC_GENERAL_ERR);
}

static bool poll_extended(int limit)
{
	int err = ibv_start_poll(extended_cq, &(struct ibv_poll_cq_attr){});

	if (err)
		return false;
	do
		check(extended_cq->wr_id, extended_cq->status,
		      ibv_wc_read_qp_num(extended_cq));
	while (--limit > 0 && !(err = ibv_next_poll(extended_cq)));
	ibv_end_poll(extended_cq);
	return !err;
}

/* Takes its byte for a count, and for a choice of interface. */
static bool poll_cq(uint8_t choice)
{
	int limit = choice % MOST_POLLED + 1, count;
	struct ibv_wc *wc;

	assert_int_equal(ibv_req_notify_cq(cq, choice % 2), 0);
	if (choice & MOST_POLLED)
		return poll_extended(limit);
	wc = calloc(limit, sizeof(*wc));
	count = ibv_poll_cq(cq, limit, wc);
	assert_true(count == -EIO || (count >= 0 && count <= limit));
	for (int i = 0; i < count; i++)
		check(wc[i].wr_id, wc[i].status, wc[i].qp_num);
	free(wc);
	return count == limit;
}

static bool post(uint8_t choice)
{
	struct ibv_recv_wr *bad, wr = { .wr_id = ++next_id };
	enum owner owner = choice / 2 % OWNERS;

	if (owner == XRC_SRQ)
		return xrc_srq && !ibv_post_srq_recv(xrc_srq, &wr, &bad);
	return qps[owner] && !(choice % 2 ? send_nothing : receive_nothing)(
				     qps[owner], next_id);
}

static bool reset(uint8_t choice)
{
	struct ibv_qp *qp = qps[choice % XRC_SRQ];

	if (qp) {
		move_qp(qp, IBV_QPS_RESET);
		move_qp(qp, IBV_QPS_RTS);
	}
	return qp;
}

static bool resize(uint8_t choice)
{
	return !ibv_resize_cq(cq, choice % 64);
}

bool target_step(uint8_t kind, struct bytes bytes)
{
	static bool (*const steps[KINDS])(uint8_t) = {
		[POLL] = poll_cq,    [POST] = post,	[RESET] = reset,
		[DESTROY] = destroy, [RESIZE] = resize,
	};
	uint8_t choice;

	if (kind % KINDS == COMPLETE)
		return complete(bytes);
	TAKE(&bytes, choice);
	return steps[kind % KINDS](choice);
}

static void seed_cqe(struct fake_cqe cqe)
{
	struct device_cq *ring = &mock.objects[cq->handle].cq;
	const __be32 *entry = device_entry(ring, ring->produced);

	device_complete(ring, cqe);
	seed_step(COMPLETE, entry, CQE_WORDS * sizeof(*entry));
}

/* Every queue has two requests, and a completion for the first. */
static void seed_traffic(uint8_t variant, __u8 syndrome, enum kind then,
			 uint8_t choice)
{
	struct fake_cqe cqes[5];
	uint8_t count = 0;

	target_begin(variant);
	seed_begin(variant);
	for (enum owner owner = PLAIN_QP; owner < XRC_SRQ; owner++) {
		cqes[count++] = receive_cqe(qps[owner], 0);
		cqes[count++] = send_cqe(qps[owner], 0);
	}
	if (xrc_srq) {
		cqes[count] = (struct fake_cqe){ .qpn = CX_QPN_XRC | 77 };
		ibv_get_srq_num(xrc_srq, &cqes[count++].source);
	}
	for (uint8_t i = 0; i < count; i++) {
		SEED_STEP(POST, i);
		SEED_STEP(POST, i);
		cqes[i].syndrome = syndrome;
		cqes[i].doorbells = !!syndrome;
		seed_cqe(cqes[i]);
	}
	SEED_STEP(then, choice);
	SEED_STEP(POLL,
		  (uint8_t){ 1 | (variant & EXTENDED ? MOST_POLLED : 0) });
	target_end();
}

static void open_device(struct device *device)
{
	struct ibv_xrcd_init_attr attr = {
		IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS, -1, O_CREAT
	};

	plug_chip();
	device->context = context = open_mock();
	assert_non_null(context);
	device->pd = pd = ibv_alloc_pd(context);
	device->domain = create_counting_domain();
	if (is_connectx(chip))
		device->xrcd = ibv_open_xrcd(context, &attr);
	device->mock = mock;
	mock_unplug();
}

void target_set_up(void)
{
	for (chip = TAVOR; chip < CHIPS; chip++)
		open_device(&devices[chip]);
	for (int variant = 0; variant < 2 * CHIPS; variant++) {
		seed_traffic(variant, MFHCA_SYN_NONE, POLL, 1);
		seed_traffic(variant, MFHCA_SYN_FLUSHED, POLL, 1);
		seed_traffic(variant, MFHCA_SYN_NONE, RESIZE, 31);
		seed_traffic(variant, MFHCA_SYN_NONE, RESET, SHARING_QP);
		seed_traffic(variant, MFHCA_SYN_NONE, DESTROY, PLAIN_QP);
	}
}
