/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Writes a switch's traffic to pcap files. */
#ifndef MFHCA_EMBEDDED_DAEMON_CAPTURE_H
#define MFHCA_EMBEDDED_DAEMON_CAPTURE_H

#include "card/card.h"

/*
 * Opens and empties the file, and waits for a FIFO's reader. Returns -1 if
 * @path is NULL, or after a complaint.
 */
int capture_open(const char *path);

/*
 * Starts a run's capture, and takes over both descriptors. Whatever goes wrong,
 * now or later, gets one line on @complaints.
 */
void capture_start(struct card_switch *sw, __u32 run, int file, int complaints);
/* Starts a server's own capture, whose run is zero, unless @file is -1. */
void capture_for_server(struct card_switch *sw, int file);
/* Returns once all that has been sent so far is in that run's file. */
void capture_end(__u32 run);

#endif
