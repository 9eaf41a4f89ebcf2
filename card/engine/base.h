/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The sizes of the card's tables, and small macros. */
#ifndef MFHCA_CARD_ENGINE_BASE_H
#define MFHCA_CARD_ENGINE_BASE_H

#include <linux/types.h>

#include "card/card.h"

#define ARRAY_SIZE(array)   (sizeof(array) / sizeof((array)[0]))
#define likely(condition)   __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

#define NS_PER_US     1000ULL
#define NS_PER_SECOND 1000000000ULL

/* Keeps a function out of the code that a plain SEND or WRITE runs. */
#define OFF_PATH __attribute__((noinline))

/*
 * Gives @pointer, and keeps the compiler from working it out again from an
 * index at each later use.
 */
#define OPAQUE(pointer)                         \
	({                                      \
		__auto_type hidden = (pointer); \
		__asm__("" : "+r"(hidden));     \
		hidden;                         \
	})

#define COLD __attribute__((cold))
#define COLD_PRINTF(position) \
	__attribute__((cold, format(printf, position, position + 1)))

#define CACHE_LINE 64
#define OWN_LINE   __attribute__((aligned(CACHE_LINE)))

#define CARD_LOG_QPS	 18 /* what Linux's driver lays out for ConnectX */
#define CARD_QPS	 (1U << CARD_LOG_QPS)
#define CARD_LOG_QUEUES	 16 /* of each other kind: CQs and SRQs */
#define CARD_QUEUES	 (1U << CARD_LOG_QUEUES)
#define CARD_LOG_MRS	 19
#define CARD_ICM_PAGES	 (1U << 21)
#define CARD_RANGE_LOCKS 64
/* The switch has two ports for each card, even if cards use only one. */
#define CARD_SWITCH_PORTS   (CARD_MAX_CARDS * CARD_PORTS)
#define CARD_MULTICAST_LIDS 1024
#define CARD_NO_ROUTE	    0xff
#define CARD_COUNTERS	    4
#define CARD_GIDS	    32
#define CARD_ETHERNET_GIDS  128
#define CARD_PKEYS	    64

/* READs and atomics of a QP, in flight or saved. */
#define CARD_MOST_READS	    16
#define CARD_MOST_IN_FLIGHT 64 /* WQEs of a send queue */
/* WQEs in flight, where each describes the next. */
#define CARD_CHAIN_LINKS 16

#define CARD_GID_SIZE	 16
#define CARD_REASON_SIZE 192
#define CARD_LARGEST_MCG 0x400

#endif
