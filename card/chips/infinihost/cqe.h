/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The CQEs that Tavor and Arbel have in common. */
#ifndef MFHCA_CARD_CHIPS_INFINIHOST_CQE_H
#define MFHCA_CARD_CHIPS_INFINIHOST_CQE_H

#include <mfhca/hw/ih_queue.h>

#include "card/engine/message.h"

/*
 * An owner byte that the host takes for the device's, but that recovery after a
 * writer's death can tell from a free CQE's.
 */
#define CQE_BEING_WRITTEN (IH_CQE_DEVICE_OWNS | 1)

static __always_inline __u8
last_packet_opcode(const struct card_message *message)
{
	bool only = message->packets == 1;

	switch (message->opcode) {
	case MFHCA_WQE_SEND:
		return only ? IH_CQE_SEND_ONLY : IH_CQE_SEND_LAST;
	case MFHCA_WQE_SEND_IMM:
		return only ? IH_CQE_SEND_ONLY_IMM : IH_CQE_SEND_LAST_IMM;
	default:
		return only ? IH_CQE_WRITE_ONLY_IMM : IH_CQE_WRITE_LAST_IMM;
	}
}

static __always_inline void describe_receive(
	struct ih_cqe *cqe, const struct card_completion *completion)
{
	const struct card_message *message = completion->message;
	bool has_grh = message->transport == MFHCA_UD &&
		       message->address.global;

	cqe->opcode = mfhca_pack(IH_CQE_TRANSPORT, message->transport) |
		      last_packet_opcode(message);
	cqe->source_qpn = mfhca_to_be32(message->source_qpn);
	cqe->source_lid = mfhca_to_be16(message->slid);
	cqe->path = mfhca_to_be16(mfhca_pack(IH_CQE_SL, message->address.sl) |
				  (has_grh ? IH_CQE_GRH : 0));
	if (message->opcode == MFHCA_WQE_SEND)
		cqe->immediate = mfhca_to_be32(
			mfhca_pack(IH_CQE_PKEY_INDEX, completion->pkey_index));
	else
		cqe->immediate = message->immediate;
}

/* @offset is the completed WQE's, in bytes from the start of its ring. */
static __always_inline void ih_write_cqe(
	void *entry, const struct card_completion *completion, __u32 offset)
{
	struct ih_cqe cqe = {
		.qpn = mfhca_to_be32(completion->qp->config.number),
		.wqe_offset = mfhca_to_be32(completion->ring->start + offset),
		.owner = CQE_BEING_WRITTEN,
	};

	if (unlikely(completion->syndrome)) {
		cqe.opcode = completion->is_send ? IH_CQE_SEND_ERROR :
						   IH_CQE_RECEIVE_ERROR;
		cqe.syndrome = completion->syndrome;
	} else if (completion->is_send) {
		cqe.opcode = completion->opcode;
		cqe.direction = IH_CQE_SEND;
		cqe.length = mfhca_to_be32(completion->length);
	} else {
		describe_receive(&cqe, completion);
		cqe.length = mfhca_to_be32(completion->length);
	}
	*(struct ih_cqe *)entry = cqe;
}

static inline void ih_publish_cqe(void *entry, bool phase)
{
	struct ih_cqe *cqe = entry;

	/* The data and the entry before the owner, which hosts test first. */
	__atomic_store_n(&cqe->owner, 0, __ATOMIC_RELEASE);
}

static inline bool ih_cqe_unpublished(const void *entry, bool phase)
{
	const struct ih_cqe *cqe = entry;

	return cqe->owner == CQE_BEING_WRITTEN;
}

#endif
