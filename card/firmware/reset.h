/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* A card's reset. */
#ifndef MFHCA_CARD_FIRMWARE_RESET_H
#define MFHCA_CARD_FIRMWARE_RESET_H

#include "firmware.h"

void firmware_reset(struct card *card);

#endif
