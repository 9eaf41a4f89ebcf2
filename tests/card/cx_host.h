/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* As little of a ConnectX driver as the rig needs. */
#ifndef MFHCA_TESTS_CARD_CX_HOST_H
#define MFHCA_TESTS_CARD_CX_HOST_H

#include <mfhca/hw/cmd.h>
#include <mfhca/hw/cx_queue.h>

#include "card/engine/bus.h"
#include "card/chips/connectx/cqe.h"
#include "rig.h"

#define BLUEFLAME_START 100

static inline struct cx_control_seg *send_slot(struct side *side, __u32 index)
{
	return ring_entry(side->card, &side->qp->config.sq, index);
}

static inline void free_send_slots(struct side *side)
{
	for (__u32 i = 0; i < WQES; i++)
		memset(send_slot(side, i), 0xff, 1 << LOG_STRIDE);
}

static inline void start_connectx(struct side *side)
{
	__be32 *records = rig_alloc(3 * sizeof(*records));

	side->card->state->blueflame_start = BLUEFLAME_START;
	side->cq->ring.db_record = bus(&records[0]);
	side->cq->arm_db_record = bus(&records[1]);
	side->qp->config.rq.db_record = bus(&records[2]);
	connectx_take_cqe(side->card, &side->cq->ring, 0);
	free_send_slots(side);
}

static inline void open_connectx(void)
{
	rig_open(&card_connectx, &card_connectx);
	start_connectx(&a);
	start_connectx(&b);
}

/* Writes a signalled WQE, with @size bytes after its control segment. */
static inline struct cx_control_seg *build(struct side *side, __u8 opcode,
					   const void *body, size_t size)
{
	struct cx_control_seg *control = send_slot(side, side->sends);

	*control = (struct cx_control_seg){
		.command = mfhca_to_be32(
			opcode | (side->sends++ & WQES ? CX_WQE_OWNER : 0)),
		.size = mfhca_to_be32(1 + size / MFHCA_WQE_UNIT),
		.flags = mfhca_to_be32(CX_WQE_SIGNALED),
	};
	memcpy(control + 1, body, size);
	return control;
}

static inline void ring_send(struct side *side)
{
	ring(side, CX_UAR_SEND,
	     mfhca_pack(CX_SEND_DB_QPN, side->qp->config.number), 0);
}

static inline void post(struct side *side, __u8 opcode, const void *body,
			size_t size)
{
	build(side, opcode, body, size);
	ring_send(side);
}

/* From the start of a's data. */
static inline struct cx_control_seg *build_write(__u32 rkey, __u64 address,
						 __u32 length)
{
	struct {
		struct mfhca_remote_seg remote;
		struct mfhca_data_seg data;
	} body = { { mfhca_to_be64(address), mfhca_to_be32(rkey), 0 },
		   data_seg(a.key, bus(a.data), length) };

	return build(&a, MFHCA_WQE_WRITE, &body, sizeof(body));
}

static inline void post_write(__u32 rkey, __u64 address, __u32 length)
{
	build_write(rkey, address, length);
	ring_send(&a);
}

static inline void set_record(const struct card_ring *ring, __u32 count)
{
	__atomic_store_n((__be32 *)at_bus(ring->db_record),
			 mfhca_to_be32(count), __ATOMIC_RELEASE);
}

static inline void post_receive(struct side *side, struct mfhca_data_seg seg)
{
	const struct card_ring *rq = &side->qp->config.rq;
	struct mfhca_data_seg *list =
		ring_entry(side->card, rq, side->receives++);

	list[0] = seg;
	list[1] = data_seg(MFHCA_LKEY_END, 0, 0);
	set_record(rq, side->receives & 0xffff);
}

static inline struct cx_cqe *peek(struct side *side,
				  const struct card_ring *ring, __u32 index)
{
	struct cx_cqe *cqe = ring_cqe(side->card, ring, index);
	__u8 kind = __atomic_load_n(&cqe->kind, __ATOMIC_ACQUIRE);

	return !!(kind & CX_CQE_OWNER) == ring_phase(ring, index) ? cqe : NULL;
}

static inline void expect_no_cqe(struct side *side)
{
	assert_null(peek(side, &side->cq->ring, side->polled));
}

static inline struct cx_cqe expect_cqe(struct side *side, __u8 syndrome)
{
	struct cx_cqe *entry = peek(side, &side->cq->ring, side->polled++);
	struct cx_cqe cqe;

	assert_non_null(entry);
	cqe = *entry;
	assert_int_equal(cqe.syndrome, syndrome);
	assert_int_equal((cqe.kind & CX_CQE_OPCODE) == CX_CQE_ERROR,
			 syndrome != MFHCA_SYN_NONE);
	set_record(&side->cq->ring, side->polled & CX_CQ_INDEX);
	return cqe;
}

#endif
