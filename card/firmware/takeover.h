/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Locks whose holder will not release them. */
#ifndef MFHCA_CARD_FIRMWARE_TAKEOVER_H
#define MFHCA_CARD_FIRMWARE_TAKEOVER_H

#include "firmware.h"

/*
 * For a command that has failed to get a lock on an object of @owner. Has the
 * lock taken over if its holder is stuck, and returns CARD_AGAIN.
 */
int await_holder(struct card *card, __u32 owner);

#endif
