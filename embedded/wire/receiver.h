/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The daemon's thread that receives from the wire. */
#ifndef MFHCA_EMBEDDED_WIRE_RECEIVER_H
#define MFHCA_EMBEDDED_WIRE_RECEIVER_H

/* Returns at the event WIRE_STOP. */
void *receiver_run(void *unused);

#endif
