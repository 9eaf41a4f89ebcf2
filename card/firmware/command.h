/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The queue of commands that wait for a lock, or for room in an EQ. */
#ifndef MFHCA_CARD_FIRMWARE_COMMAND_H
#define MFHCA_CARD_FIRMWARE_COMMAND_H

#include "firmware.h"

/* Returns true if commands still wait. */
bool command_retry(struct card *card);

#endif
