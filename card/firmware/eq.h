/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Event queues. All of these need the firmware's mutex. */
#ifndef MFHCA_CARD_FIRMWARE_EQ_H
#define MFHCA_CARD_FIRMWARE_EQ_H

#include "card/engine/state.h"

struct card_eq {
	bool live;
	bool armed;
	bool owner_is_phase; /* the owner bit flips at each wrap */
	__u8 vector;
	__u32 uar; /* of its doorbell */
	__u32 index_mask; /* the bits of its index that the host reports */
	__u32 producer;
	__u32 consumer;
	struct card_ring ring;
	struct card_icm_refs icm_refs;
};

/* Those that return a bool return false while the EQ is full. */
bool eq_push(struct card *card, unsigned int route, struct mfhca_eqe *eqe);
bool eq_send_qp_events(struct card *card, struct card_qp *qp);
bool eq_send_cq_events(struct card *card, struct card_cq *cq);
bool eq_send_srq_events(struct card *card, struct card_srq *srq);
void eq_open(struct card *card, struct card_eq *eq);
void eq_close(struct card *card, struct card_eq *eq);
struct card_eq *eq_for_doorbell(struct card *card, __u32 number, __u32 uar);
void eq_set_consumer(struct card_eq *eq, __u32 index);
void eq_arm(struct card *card, struct card_eq *eq);
int eq_map(struct card *card, struct card_command *command);

#endif
