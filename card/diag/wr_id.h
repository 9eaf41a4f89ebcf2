/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The program's own names for its requests, as lines give them. */
#ifndef MFHCA_CARD_DIAG_WR_ID_H
#define MFHCA_CARD_DIAG_WR_ID_H

#include "card/engine/state.h"

#define WR_ID_SIZE sizeof(" (wr_id 0x1234567812345678)")

/*
 * Each gives " (wr_id N)" for a WQE that has not completed, or "" if its owner
 * has not told. The text lasts until the end of the caller's block.
 */
#define SEND_ID(card, qp, index) \
	describe_send_id(card, qp, index, (char[WR_ID_SIZE]){})
/* @index is that of a WQE of the QP's own ring, or of its SRQ's. */
#define RECEIVE_ID(card, qp, index) \
	describe_receive_id(card, qp, index, (char[WR_ID_SIZE]){})

const char *describe_send_id(struct card *card, const struct card_qp *qp,
			     __u32 index, char text[WR_ID_SIZE]);
const char *describe_receive_id(struct card *card, const struct card_qp *qp,
				__u32 index, char text[WR_ID_SIZE]);

#endif
