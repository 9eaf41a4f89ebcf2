/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The commands for MCGs. */
#ifndef MFHCA_CARD_FIRMWARE_MCG_H
#define MFHCA_CARD_FIRMWARE_MCG_H

#include "firmware.h"

int mcg_hash(struct card *card, struct card_command *command);
int mcg_read(struct card *card, struct card_command *command);
int mcg_write(struct card *card, struct card_command *command);

#endif
