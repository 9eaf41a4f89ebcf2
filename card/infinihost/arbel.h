/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What the files of the Arbel card share. */
#ifndef MFHCA_CARD_ARBEL_ARBEL_H
#define MFHCA_CARD_ARBEL_ARBEL_H

#include <mfhca/hw/ih_queue.h>

#include "../firmware.h"

#define ARBEL_LOG_WQES	    14
#define ARBEL_LOG_CQES	    17
#define ARBEL_LOG_WQE_UNIT  4
#define ARBEL_MAX_WQE_SHIFT 10

#define ARBEL_INTA_PIN 7

/* Bytes of ICM for each object. */
#define ARBEL_EXTENDED_QPC_SIZE 0x20
#define ARBEL_SRQC_SIZE		0x40

static inline __u32 arbel_record_tag(enum arbel_record_type type, __u32 number)
{
	return mfhca_pack(ARBEL_RECORD_NUMBER, number) |
	       mfhca_pack(ARBEL_RECORD_TYPE, type);
}

/* The upper bound keeps a WQE's segments within CARD_MAX_PIECES. */
static inline bool arbel_stride_is_valid(const struct card_ring *ring)
{
	return ring->log_stride >= IH_MIN_WQE_SHIFT &&
	       ring->log_stride <= ARBEL_MAX_WQE_SHIFT;
}

/* objects.c */
bool arbel_hold_record(struct card *card, struct card_holds *holds, __u32 uar,
		       __u32 index, __u64 *bus);
int arbel_sw2hw_mpt(struct card *card, struct card_command *command);
int arbel_hw2sw_mpt(struct card *card, struct card_command *command);
int arbel_sw2hw_eq(struct card *card, struct card_command *command);
int arbel_hw2sw_eq(struct card *card, struct card_command *command);
int arbel_sw2hw_cq(struct card *card, struct card_command *command);
int arbel_hw2sw_cq(struct card *card, struct card_command *command);
int arbel_resize_cq(struct card *card, struct card_command *command);
int arbel_sw2hw_srq(struct card *card, struct card_command *command);
int arbel_hw2sw_srq(struct card *card, struct card_command *command);
int arbel_query_srq(struct card *card, struct card_command *command);
int arbel_arm_srq(struct card *card, struct card_command *command);

/* qp.c */
int arbel_modify_qp(struct card *card, struct card_command *command);
int arbel_fail_qp(struct card *card, struct card_command *command);
int arbel_reset_qp(struct card *card, struct card_command *command);
int arbel_query_qp(struct card *card, struct card_command *command);

#endif
