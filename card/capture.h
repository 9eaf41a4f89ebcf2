/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Capture: a switch's traffic as the frames of a pcap file. All of this is for
 * the firmware's process.
 */
#ifndef MFHCA_CARD_CAPTURE_H
#define MFHCA_CARD_CAPTURE_H

#include "wire.h"

#define CARD_TAPS 8
/* A frame with its record's header. */
#define CARD_LARGEST_RECORD 4352

/* Starts a tap, which gets each packet from now on. Returns it, or -ENOSPC. */
int card_tap_open(struct card_switch *sw);
/* Returns how many packets it has missed, as it was read too slowly. */
__u64 card_tap_close(struct card_switch *sw, int tap);

/* Writes what a pcap file starts with, and returns its size. */
size_t card_tap_header(const struct card_switch *sw, char *to);
/*
 * Writes the tap's next record, and returns its size, or zero if none is there.
 * Of @crc it needs only crc32().
 */
size_t card_tap_read(struct card_switch *sw, int tap,
		     const struct card_wire *crc, char *to);
/* Sleeps until a record may be there, or card_tap_wake() is called. */
void card_tap_await(struct card_switch *sw, int tap);
void card_tap_wake(struct card_switch *sw, int tap);

#endif
