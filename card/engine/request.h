/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* A work request of a send queue, in the same form for all chips. */
#ifndef MFHCA_CARD_ENGINE_REQUEST_H
#define MFHCA_CARD_ENGINE_REQUEST_H

#include "message.h"

#define CARD_MLX_HEADER_ROOM 96

/* What a bind or a fast registration makes of a key. */
struct card_grant {
	__u64 address;
	__u64 length;
	__u8 access;
	bool type_2;
	bool zero_based;
	__u32 mr_key;
	__u64 page_list; /* on the bus */
	__u32 page_shift;
};

/* A send WQE, decoded. */
struct card_request {
	struct card_message message;
	__u32 index; /* in its queue */
	bool signaled;
	bool fenced;
	struct card_grant grant;
	__u32 refused_key; /* if an lkey is the reason of a failure */
	/* The part of the WQE that says where a response goes. */
	const char *scatter_list, *scatter_end;
	/* The payload, or the response's buffer once its lkeys are checked. */
	struct card_buffer data;
	/* On the MLX transport, which is for management datagrams alone. */
	bool keeps_source_lid;
	__be32 packet[(sizeof(struct mfhca_smp) + CARD_MLX_HEADER_ROOM) /
		      sizeof(__be32)];
};

#endif
