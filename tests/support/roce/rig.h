/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * One card with no firmware and no sockets, on a clock of its own. Its QPs come
 * in pairs, whose packets all go out to the wire and come back. The test is the
 * network between, and so decides what becomes of each packet.
 */
#ifndef MFHCA_TESTS_ROCE_RIG_H
#define MFHCA_TESTS_ROCE_RIG_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>
#include <cmocka.h>

#include "card/roce/packet.h"
#include "card/roce/roce.h"

#define RIG_QPS	    8
#define RIG_DEPTH   128
#define RIG_QKEY    0x1234
#define RIG_SRQN    3
#define RIG_FAR	    (1ULL << 63) /* on the bus: another process's memory */
#define RIG_TIMEOUT 14

/*
 * The bus is this process's memory, up to RIG_FAR. It leaves out the first
 * page, as nothing may be added to a null pointer.
 */
#define RIG_BUS_ORIGIN 4096

static inline __u64 rig_on_bus(const void *pointer)
{
	return (uintptr_t)pointer - RIG_BUS_ORIGIN;
}

/* Offsets are in the end's own memory, and in its peer's. */
struct wqe {
	__u8 opcode;
	bool signaled, fenced;
	__u32 offset, remote_offset, length;
	__u64 operand;
};

struct end {
	struct card_qp *qp;
	struct end *peer;
	char *memory; /* which its key covers, from the address 0 on */
	__u32 size, key;

	struct wqe wqes[RIG_DEPTH];
	struct mfhca_data_seg receives[RIG_DEPTH];
	__u32 sends_posted, receives_posted;

	/* By WQE. Each queue's counts include the unsignalled ones before. */
	struct card_completion sent[RIG_DEPTH], received[RIG_DEPTH];
	__u32 sends_done, receives_done;
	__u64 due; /* its timer */
};

extern struct rig {
	struct card *card;
	__u64 now;
	__u64 tick; /* by which each look at the clock moves it on */
	__u32 far_bytes; /* so many read as zeros, and the rest fault */
	/* Hears of each packet. @send_error may refuse a whole datagram. */
	void (*sent)(const struct card_datagram *packet);
	int (*send_error)(const struct card_datagram *datagram);
	char said[4 * CARD_LINE_SIZE]; /* the explanations so far */
} rig;

/* The port has these at 1 and 3. A pair's first end sends from the first. */
extern const __u8 rig_gids[2][2][CARD_GID_SIZE]; /* for IPv4, and for IPv6 */

void rig_open(bool is_ipv6);
void rig_close(void);
/* Returns the first end. Both have @size bytes, and start at @psn. */
struct end *rig_pair(enum mfhca_transport transport, unsigned int log_mtu,
		     __u32 size, __u32 psn);

void rig_post(struct end *end, struct wqe wqe);
void rig_receive(struct end *end, __u32 offset, __u32 length);
/* When the firmware would next run a timer. It serves the pending QPs first. */
__u64 rig_next_timer(void);
/* Moves the clock on to @time, and runs the timers on the way. */
void rig_run_until(__u64 time);
__u64 rig_counter(enum roce_counter counter);

/* A datagram with no bytes yet, as the end's peer would send it. */
struct card_datagram rig_datagram_for(const struct end *end);
/* Gives the packets their ICRCs, and then to the card. */
void rig_seal_and_deliver(const struct card_datagram *datagram);

#endif
