// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Posts requests, and checks their completions and every byte of the memory.
 * A request has the same offset in the requester's half as in the responder's.
 */
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <mfhca/hw/field.h>

#include "selftest.h"

#define POLL_PAUSE_US	   50
#define IMMEDIATE	   0x01020304
#define KERNEL_WC_WITH_INV (1 << 2)

/*
 * That outlasts a QP's retries. Once it has passed in vain the verdict is
 * known, and a dead device should not take minutes to report.
 */
static int patience_seconds = 10;

enum effect {
	TO_RESPONDER = 1 << 0,
	TO_REQUESTER = 1 << 1,
	IS_SEND = 1 << 2,
	HAS_IMMEDIATE = 1 << 3,
	ON_A_WORD = 1 << 4,
};

static const struct opcode {
	int completion;
	unsigned int effects;
} opcodes[] = {
	[IBV_WR_SEND] = { IBV_WC_SEND, TO_RESPONDER | IS_SEND },
	[IBV_WR_SEND_WITH_IMM] = { IBV_WC_SEND,
				   TO_RESPONDER | IS_SEND | HAS_IMMEDIATE },
	[IBV_WR_SEND_WITH_INV] = { IBV_WC_SEND, TO_RESPONDER | IS_SEND },
	[IBV_WR_RDMA_WRITE] = { IBV_WC_RDMA_WRITE, TO_RESPONDER },
	[IBV_WR_RDMA_WRITE_WITH_IMM] = { IBV_WC_RDMA_WRITE,
					 TO_RESPONDER | HAS_IMMEDIATE },
	[IBV_WR_RDMA_READ] = { IBV_WC_RDMA_READ, TO_REQUESTER },
	[IBV_WR_ATOMIC_FETCH_AND_ADD] = { IBV_WC_FETCH_ADD,
					  TO_REQUESTER | ON_A_WORD },
	[IBV_WR_ATOMIC_CMP_AND_SWP] = { IBV_WC_COMP_SWAP,
					TO_REQUESTER | ON_A_WORD },
	[WR_ATOMIC_WRITE] = { WC_ATOMIC_WRITE, TO_RESPONDER | ON_A_WORD },
	[WR_FLUSH] = { WC_FLUSH, 0 },
};

/* What follows wr_abort in the struct ibv_qp_ex of a QP that has them. */
struct later_wr_ops {
	void (*wr_atomic_write)(struct ibv_qp_ex *qp, uint32_t rkey,
				uint64_t address, const void *value);
	void (*wr_flush)(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address,
			 size_t length, uint8_t type, uint8_t level);
};

struct posted {
	struct request request;
	size_t offset;
	struct ibv_send_wr wr;
	struct ibv_sge sges[2];
};

static bool has(const struct request *request, unsigned int effects)
{
	return opcodes[request->opcode].effects & effects;
}

static uint32_t grh_size(const struct pair *pair)
{
	return pair->type == IBV_QPT_UD ? GRH_SIZE : 0;
}

static bool time_out(struct pair *pair, const char *awaited)
{
	fail(pair, "no %s in %d s", awaited, patience_seconds);
	patience_seconds = 1;
	return false;
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

static const char *name_of(const struct pair *pair, const struct ibv_cq *cq)
{
	return cq == pair->send_cq ? "send completion" : "receive completion";
}

bool await_completion(struct pair *pair, struct ibv_cq *cq, uint64_t id,
		      enum ibv_wc_status status, struct ibv_wc *wc)
{
	const double deadline = now() + patience_seconds;
	int found;

	while (!(found = ibv_poll_cq(cq, 1, wc))) {
		if (now() > deadline)
			return time_out(pair, name_of(pair, cq));
		usleep(POLL_PAUSE_US);
	}
	if (found < 0)
		return fail(pair, "ibv_poll_cq returned %d", found);
	if (wc->status != status)
		return fail(pair, "%s with '%s', vendor error %#x",
			    name_of(pair, cq), ibv_wc_status_str(wc->status),
			    wc->vendor_err);
	return wc->wr_id == id ||
	       fail(pair, "%s for request %llu, not %llu", name_of(pair, cq),
		    (unsigned long long)wc->wr_id, (unsigned long long)id);
}

static bool is_right(struct pair *pair, const char *field, uint32_t found,
		     uint32_t expected)
{
	return found == expected ||
	       fail(pair, "completion's %s is %#x, not %#x", field, found,
		    expected);
}

bool await_success(struct pair *pair, struct ibv_cq *cq, uint64_t id,
		   int opcode, struct ibv_wc *wc)
{
	return await_completion(pair, cq, id, IBV_WC_SUCCESS, wc) &&
	       is_right(pair, "opcode", wc->opcode, opcode);
}

bool await_cq_event(struct pair *pair)
{
	struct pollfd channel = { .fd = pair->channel->fd, .events = POLLIN };
	struct ibv_cq *cq;
	void *context;

	if (poll(&channel, 1, 1000 * patience_seconds) <= 0)
		return time_out(pair, "completion event");
	if (ibv_get_cq_event(pair->channel, &cq, &context))
		return fail(pair, "ibv_get_cq_event: %m");
	ibv_ack_cq_events(cq, 1);
	return cq == pair->receive_cq || fail(pair, "event for the wrong CQ");
}

/* Returns how many entries it has filled. */
static int fill_sges(const struct pair *pair, struct ibv_sge *sges,
		     size_t offset, uint32_t length, bool may_split)
{
	const uintptr_t start = (uintptr_t)pair->memory + offset;
	const uint32_t rest = may_split && pair->max_sge > 1 ? length / 3 : 0;

	sges[0] = (struct ibv_sge){ start, length - rest, pair->mr->lkey };
	sges[1] =
		(struct ibv_sge){ start + length - rest, rest, pair->mr->lkey };
	return !!length + !!rest;
}

bool post_receive(struct pair *pair, uint64_t id, size_t offset,
		  uint32_t length)
{
	struct ibv_sge sges[2];
	struct ibv_recv_wr wr = { .wr_id = id, .sg_list = sges }, *bad;

	wr.num_sge = fill_sges(pair, sges, HALF_SIZE + offset - grh_size(pair),
			       length + grh_size(pair), true);
	if (pair->srq)
		return called(pair, "ibv_post_srq_recv",
			      ibv_post_srq_recv(pair->srq, &wr, &bad));
	return called(pair, "ibv_post_recv",
		      ibv_post_recv(pair->responder, &wr, &bad));
}

/* Gives the source bytes that all differ from those that they will replace. */
static void plan_copy(struct pair *pair, size_t to, size_t from, size_t length)
{
	static uint32_t noise;

	for (size_t i = 0; i < length; i++) {
		noise = noise * 1664525 + 1013904223;
		pair->expected[to + i] += 1 + (noise >> 24) % 255;
	}
	memcpy(pair->expected + from, pair->expected + to, length);
	memcpy(pair->memory + from, pair->expected + to, length);
}

static void plan_atomic(struct pair *pair, struct posted *posted, uint32_t rkey)
{
	const uint64_t operand = 0x89abcdef76543210;
	const size_t offset = HALF_SIZE + posted->offset;
	uint64_t *target = (uint64_t *)(pair->expected + offset);
	struct ibv_send_wr *wr = &posted->wr;

	wr->wr.atomic.remote_addr = (uintptr_t)pair->memory + offset;
	wr->wr.atomic.rkey = rkey;
	if (wr->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		wr->wr.atomic.compare_add = operand;
		*target += operand;
		return;
	}
	wr->wr.atomic.compare_add = *target + posted->request.compares_unequal;
	wr->wr.atomic.swap = operand;
	if (!posted->request.compares_unequal)
		*target = operand;
}

/* Writes the work request, and its outcome into the expected memory. */
static void plan(struct pair *pair, struct posted *posted, uint64_t id)
{
	const struct request *request = &posted->request;
	const size_t local = posted->offset, remote = HALF_SIZE + local;
	const uint32_t rkey = request->uses_mw ? pair->mw->rkey :
						 pair->mr->rkey;
	struct ibv_send_wr *wr = &posted->wr;

	*wr = (struct ibv_send_wr){
		.wr_id = id,
		.opcode = request->opcode,
		.sg_list = posted->sges,
		.num_sge = fill_sges(pair, posted->sges, local, request->length,
				     !has(request, ON_A_WORD)),
		.send_flags = IBV_SEND_SIGNALED |
			      (request->is_inline ? IBV_SEND_INLINE : 0),
		.qp_type.xrc.remote_srqn = pair->srq_number,
	};
	if (has(request, TO_RESPONDER))
		plan_copy(pair, remote, local, request->length);
	if (has(request, TO_REQUESTER))
		plan_copy(pair, local, remote, request->length);
	if (has(request, HAS_IMMEDIATE))
		wr->imm_data = mfhca_to_be32(IMMEDIATE + id);
	if (wr->opcode == IBV_WR_SEND_WITH_INV)
		wr->invalidate_rkey = rkey;

	if (pair->ah) {
		wr->wr.ud.ah = pair->ah;
		wr->wr.ud.remote_qpn = pair->responder->qp_num;
		wr->wr.ud.remote_qkey = QKEY;
	} else if (has(request, ON_A_WORD) && has(request, TO_REQUESTER)) {
		plan_atomic(pair, posted, rkey);
	} else {
		wr->wr.rdma.remote_addr = (uintptr_t)pair->memory + remote;
		wr->wr.rdma.rkey = rkey;
	}
}

/* ibv_post_send() cannot express these two. */
static bool post_later_opcode(struct pair *pair, const struct posted *posted)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(pair->requester);
	const struct later_wr_ops *ops = (const void *)(&qp->wr_abort + 1);
	const struct ibv_send_wr *wr = &posted->wr;

	ibv_wr_start(qp);
	qp->wr_id = wr->wr_id;
	qp->wr_flags = wr->send_flags;
	if (posted->request.opcode == WR_FLUSH)
		ops->wr_flush(qp, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr,
			      posted->request.length, FLUSH_GLOBAL,
			      FLUSH_RANGE);
	else
		ops->wr_atomic_write(qp, wr->wr.rdma.rkey,
				     wr->wr.rdma.remote_addr,
				     pair->memory + posted->offset);
	if (pair->xrcd)
		ibv_wr_set_xrc_srqn(qp, pair->srq_number);
	return called(pair, "ibv_wr_complete", ibv_wr_complete(qp));
}

static bool post(struct pair *pair, struct posted *list, int count)
{
	const int first = list->request.opcode;
	struct ibv_send_wr *bad;

	if (first == WR_FLUSH || first == WR_ATOMIC_WRITE)
		return post_later_opcode(pair, list);
	for (int i = 1; i < count; i++)
		list[i - 1].wr.next = &list[i].wr;
	return called(pair, "ibv_post_send",
		      ibv_post_send(pair->requester, &list->wr, &bad));
}

static bool await_receive(struct pair *pair, const struct posted *posted)
{
	const unsigned int known = IBV_WC_WITH_IMM | IBV_WC_WITH_INV;
	const struct request *request = &posted->request;
	const size_t grh = HALF_SIZE + posted->offset - grh_size(pair);
	unsigned int flags = 0;
	struct ibv_wc wc;

	if (has(request, HAS_IMMEDIATE))
		flags = IBV_WC_WITH_IMM;
	if (request->opcode == IBV_WR_SEND_WITH_INV)
		flags = IBV_WC_WITH_INV;
	if (!await_success(pair, pair->receive_cq, posted->wr.wr_id,
			   has(request, IS_SEND) ? IBV_WC_RECV :
						   IBV_WC_RECV_RDMA_WITH_IMM,
			   &wc))
		return false;
	/* Soft-RoCE passes on the kernel's bit, which means nothing on RC. */
	if (flags == IBV_WC_WITH_INV && wc.wc_flags & KERNEL_WC_WITH_INV)
		wc.wc_flags |= IBV_WC_WITH_INV;
	/* A datagram's first bytes are the device's to fill, or not. */
	memcpy(pair->expected + grh, pair->memory + grh, grh_size(pair));
	return is_right(pair, "byte_len", wc.byte_len,
			request->length + grh_size(pair)) &&
	       is_right(pair, "wc_flags", wc.wc_flags & known, flags) &&
	       (flags != IBV_WC_WITH_IMM ||
		is_right(pair, "imm_data", mfhca_from_be32(wc.imm_data),
			 mfhca_from_be32(posted->wr.imm_data))) &&
	       (flags != IBV_WC_WITH_INV ||
		is_right(pair, "invalidated_rkey", wc.invalidated_rkey,
			 posted->wr.invalidate_rkey)) &&
	       (!pair->ah ||
		is_right(pair, "src_qp", wc.src_qp, pair->requester->qp_num));
}

static bool await_request(struct pair *pair, const struct posted *posted)
{
	const struct request *request = &posted->request;
	struct ibv_wc wc;

	return await_success(pair, pair->send_cq, posted->wr.wr_id,
			     opcodes[request->opcode].completion, &wc) &&
	       (!has(request, IS_SEND | HAS_IMMEDIATE) ||
		await_receive(pair, posted));
}

static bool compare_memory(struct pair *pair)
{
	size_t first = 0, count = 0;

	if (!memcmp(pair->memory, pair->expected, MEMORY_SIZE))
		return true;
	for (size_t i = 0; i < MEMORY_SIZE; i++)
		if (pair->memory[i] != pair->expected[i] && !count++)
			first = i;
	return fail(
		pair,
		"wrong data in %zu bytes; the %s has 0x%02x at offset %zu, not 0x%02x",
		count, first < HALF_SIZE ? "requester" : "responder",
		pair->memory[first], first % HALF_SIZE, pair->expected[first]);
}

bool run_requests(struct pair *pair, const struct request *requests, int count)
{
	struct posted list[QUEUE_DEPTH] = {};
	size_t end = 0;

	for (int i = 0; i < count; i++)
		list[i].request = requests[i];
	/* On UC only a receive shows that the WRITEs before it have arrived. */
	if (pair->type == IBV_QPT_UC)
		list[count++].request =
			(struct request){ .opcode = IBV_WR_SEND };

	for (int i = 0; i < count; i++) {
		const struct request *request = &list[i].request;

		/* Past room for a GRH, and aligned only where it must be. */
		list[i].offset = (end + GRH_SIZE + 16) / 8 * 8 +
				 (has(request, ON_A_WORD) ? 0 : 3);
		end = list[i].offset + request->length;
		plan(pair, &list[i], i);
		if (has(request, IS_SEND | HAS_IMMEDIATE) &&
		    !post_receive(pair, i, list[i].offset, request->length))
			return false;
	}
	if (!post(pair, list, count))
		return false;
	for (int i = 0; i < count; i++)
		if (!await_request(pair, &list[i]))
			return false;
	return compare_memory(pair);
}
