/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * The wire: a network on which the first port of the first card speaks RoCE v2.
 * The card makes and reads the UDP payloads, and its host has the sockets.
 */
#ifndef MFHCA_CARD_WIRE_H
#define MFHCA_CARD_WIRE_H

#include "card.h"

/* What one UDP_SEGMENT send can hold, with either version of IP. */
#define CARD_DATAGRAM_BYTES   65464
#define CARD_DATAGRAM_PACKETS 64

/* Packets of one size but for the last, which the kernel carries as one. */
struct card_datagram {
	__u8 source[16], destination[16]; /* as GIDs */
	__u16 source_port;
	__u8 traffic_class;
	__u8 hop_limit;
	__u32 flow_label;
	__u32 packet_size;
	__u32 length;
	char *bytes; /* aligned to 4 */
};

/* What a host offers a switch that has a wire. */
struct card_wire {
	/* zlib's CRC-32. */
	__u32 (*crc32)(__u32 crc, const void *bytes, size_t length);
	/*
	 * Sends from and to port 4791. On IPv4 the packets must have DF, and
	 * the IDs 0, 1, 2 and so on. Returns 0 or a positive errno: EAGAIN if
	 * there is no room now, EIO if packets must go singly, and EMFILE if
	 * only the firmware's process can send.
	 */
	int (*send)(const struct card_datagram *datagram);

	/* The rest are called in the firmware's process alone. */

	/* Counts one more or one fewer MCG entry that names this group. */
	void (*count_member)(const __u8 *gid, int change);
	/* Explains to every client what concerns no QP of theirs. */
	void (*announce)(const char *line);
};

/*
 * For each process, the firmware's first. A process that does not call it has
 * its packets sent by the firmware's.
 */
void card_switch_use_wire(struct card_switch *sw, const struct card_wire *wire);
bool card_switch_has_wire(const struct card_switch *sw);

/* Takes in what has arrived, in order. It may overwrite the bytes. */
void card_receive(struct card_switch *sw, const struct card_datagram *datagrams,
		  unsigned int count);

/* The QP that the first packet is for, or zero if it is too short to say. */
__u32 card_datagram_qpn(const struct card_datagram *datagram);
/* The one client whose memory the packets for @qpn reach, or else zero. */
__u32 card_sole_client(struct card_switch *sw, __u32 qpn);
/* Counts packets that the host's sockets had no room for. */
void card_count_overflow(struct card_switch *sw, __u32 packets);

#endif
