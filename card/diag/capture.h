/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Shows traffic to the taps. Call these only if is_tapped(). */
#ifndef MFHCA_CARD_DIAG_CAPTURE_H
#define MFHCA_CARD_DIAG_CAPTURE_H

#include "card/engine/request.h"
#include "tap.h"

/* A message that is about to go through the in-memory switch. */
void capture_message(struct card *card,
		     const struct card_message *message) COLD;
/* What has come back for it. */
void capture_answer(struct card *card, const struct card_request *request,
		    struct card_reply result) COLD;
/* Packets that the wire has carried, either way, at the tap_time() @time. */
void capture_datagram(struct card *card, const struct card_datagram *datagram,
		      __u64 time) COLD;

#endif
