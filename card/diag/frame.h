/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* A tapped packet, as a record of a pcap file. */
#ifndef MFHCA_CARD_DIAG_FRAME_H
#define MFHCA_CARD_DIAG_FRAME_H

#include "card/engine/state.h"

/* Returns the record's size. It gives @packet its ICRC, if that has none. */
size_t frame_record(const struct card_switch *sw, const struct card_wire *crc,
		    struct card_tapped_packet *packet, char *to);

#endif
