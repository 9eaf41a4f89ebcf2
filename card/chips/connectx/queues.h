/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What ConnectX's queues share with each other, and with its firmware. */
#ifndef MFHCA_CARD_CHIPS_CONNECTX_QUEUES_H
#define MFHCA_CARD_CHIPS_CONNECTX_QUEUES_H

#include <mfhca/hw/cx_queue.h>

#include "card/engine/wqe.h"

/* A BlueFlame register has two halves of this size. */
#define CARD_BLUEFLAME_BUFFER 256

#endif
