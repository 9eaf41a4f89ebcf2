/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The commands for multicast groups. */
#ifndef MFHCA_CARD_FIRMWARE_MCG_H
#define MFHCA_CARD_FIRMWARE_MCG_H

#include "firmware.h"

int group_hash(struct card *card, struct card_command *command);
int group_read(struct card *card, struct card_command *command);
int group_write(struct card *card, struct card_command *command);

#endif
