/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * What the cards keep in shared memory: the engine's decoded copy of the
 * contexts in ICM, with its locks and counters.
 *
 * Unlike ICM this memory never changes its type, so a doorbell can lock an
 * object that another process is destroying. It holds no pointers, all zeros
 * means unused, and only the parts in use are ever touched. Each group of
 * members that one side writes has a cache line of its own.
 */
#ifndef MFHCA_CARD_STATE_H
#define MFHCA_CARD_STATE_H

#include <mfhca/hw/mad.h>
#include <mfhca/hw/packet.h>
#include <mfhca/hw/qp.h>
#include <mfhca/hw/regs.h>

#include "control.h"
#include "lock.h"
#include "thread.h"

#define CARD_LOG_QPS	 18 /* what Linux's driver lays out for ConnectX */
#define CARD_QPS	 (1U << CARD_LOG_QPS)
#define CARD_LOG_QUEUES	 16 /* of each other kind: CQs and SRQs */
#define CARD_QUEUES	 (1U << CARD_LOG_QUEUES)
#define CARD_LOG_REGIONS 19
#define CARD_ICM_PAGES	 (1U << 21)
#define CARD_RANGE_LOCKS 64
/* A switch has two cables for each card, even if cards use only the first. */
#define CARD_CABLES	    (CARD_MAX_CARDS * CARD_PORTS)
#define CARD_MULTICAST_LIDS 1024
#define CARD_NO_ROUTE	    0xff
#define CARD_COUNTERS	    4
#define CARD_GIDS	    32
#define CARD_ETHERNET_GIDS  128
#define CARD_PKEYS	    64

#define CARD_MOST_READS	    16 /* and atomics, that a QP has in flight or saved */
#define CARD_MOST_IN_FLIGHT 64 /* WQEs of a send queue */
#define CARD_CHAIN_LINKS    16 /* likewise, if each describes the next */

#define CARD_GID_SIZE	   16
#define CARD_REASON_SIZE   192
#define CARD_LARGEST_GROUP 0x400

#define CACHE_LINE 64
#define OWN_LINE   __attribute__((aligned(CACHE_LINE)))

/* A set of QPs, CQs or SRQs, by table index. */
struct card_set {
	_Atomic __u64 words[CARD_QPS / 64];
};

static inline void set_remove(struct card_set *set, __u32 index)
{
	atomic_fetch_and(&set->words[index / 64], ~(1ULL << index % 64));
}

/*
 * A region's users are the QPs that may be copying through it, for which a
 * revocation must wait. One word names the first few, each by its index plus
 * one. Further ones join the card's crowd, and mark the region as crowded.
 */
#define REGION_VALID	  1ULL
#define REGION_CROWDED	  2ULL
#define REGION_NAMES	  3
#define REGION_NAME_BITS  (CARD_LOG_QPS + 1)
#define REGION_NAME_SHIFT 2

/* Zero if the place is free, as all after it then are. */
static inline __u32 region_user(__u64 users, unsigned int place)
{
	return users >> (REGION_NAME_SHIFT + place * REGION_NAME_BITS) &
	       ((1U << REGION_NAME_BITS) - 1);
}

/* Work requests change all but the first. They start out invalid. */
enum card_region_kind {
	CARD_REGION,
	CARD_FAST_REGION,
	CARD_WINDOW_1,
	CARD_WINDOW_2,
};

/* Where the bytes of a region or a ring are on the bus. */
struct card_pages {
	__u64 bus; /* of the first byte, if contiguous */
	__u64 mtt; /* in ICM */
	__u32 count; /* entries of the MTT; zero for a physical region */
	__u8 shift;
	bool contiguous;
};

/* What a window is bound to. */
struct card_binding {
	__u64 address; /* in the region */
	__u32 key; /* the region's */
	__u32 qpn; /* for type 2 */
	__u32 generation; /* the region's, if the window is counted there */
	bool counted;
	__u8 access;
};

/*
 * What a key names. It changes only while it is invalid and has been left: see
 * key_revoke().
 */
struct card_region {
	_Atomic __u64 users; /* zero once it has been left */
	__u32 key;
	__u32 pd;
	__u8 access; /* none for a window, which keeps it off the fast path */
	__u8 kind;
	atomic_bool live; /* the card owns the entry, valid or not */
	__u64 start;
	__u64 length;
	struct card_pages pages;

	struct card_lock lock OWN_LINE; /* for whoever revokes or changes it */
	/* How far a revocation that had to wait has come. */
	__u32 leaving_step;
	bool watching; /* that step's lock */
	bool remote_invalidation;
	__u32 client;
	/*
	 * The upper half is a generation, which is new each time that the card
	 * gets the entry. The lower half counts the windows that are bound to
	 * it. A process that dies may leave that too high, but never too low.
	 */
	_Atomic __u64 windows;
	struct card_binding binding;
};

#define REGION_GENERATION_SHIFT 32

static inline bool region_is_valid(const struct card_region *region)
{
	return region->users & REGION_VALID;
}

/* In place of a ring's region: it has an MTT of its own. */
#define CARD_NO_REGION (~0U)
/* The log_size of a ring whose WQEs are chained, and whose size is unknown. */
#define CARD_LOG_CHAIN 16

/* A ring, and the record in which the host counts for it, if there is one. */
struct card_ring {
	__u32 region;
	__u32 key;
	__u32 start; /* bytes into the region, or into its first page */
	__u8 log_size;
	__u8 log_stride;
	bool card_writes;
	__u32 record_tag;
	__u64 record; /* on the bus, or zero */
	/* Its offset in the shared window, if all of it will stay there. */
	__u64 shared;
	struct card_pages pages;
};

/* The ICM pages that an object needs: its contexts and its records. */
struct card_holds {
	__u32 count;
	__u32 pages[5];
};

struct card_address {
	__u16 dlid;
	__u8 port;
	__u8 sl;
	bool global;
	__u8 gid_index;
	__u8 hop_limit;
	__u8 traffic_class;
	__u32 flow_label;
	__u8 dgid[CARD_GID_SIZE];
};

struct card_alternate_path {
	struct card_address path;
	__u8 pkey_index;
	__u8 ack_timeout;
};

/* Changes only under both of the QP's locks: by a command, or a migration. */
struct card_qp_config {
	__u32 number;
	__u32 remote_qpn;
	__u32 pd;
	__u32 uar;
	__u32 xrcd;
	__u32 qkey;
	__u32 send_cq;
	__u32 receive_cq;
	__u32 srq;
	bool has_srq; /* never with XRC, where each request names one */
	bool signal_all;
	bool may_use_reserved_key;
	bool may_register;
	bool prefetches; /* so the host must stamp free WQEs */
	__u8 transport;
	__u8 log_mtu;
	__u8 log_max_message;
	__u8 pkey_index;
	__u8 may_request; /* the remote bits of enum mfhca_access */
	__u8 may_serve;
	__u8 ack_timeout;
	__u8 retries;
	__u8 rnr_retries;
	__u8 rnr_timer;
	__u8 max_rd_atomic;
	__u8 max_dest_rd_atomic;
	struct card_address path;
	struct card_ring sq;
	struct card_ring rq;
	struct card_alternate_path alternate;
};

enum card_migration {
	CARD_PATH_MIGRATED,
	CARD_PATH_REARMING,
	CARD_PATH_ARMED,
};

enum {
	CARD_OUT,
	CARD_IN,
	CARD_WAYS,
};

/* The errors that are counted, beside the syndromes. */
enum {
	CARD_ERROR_NOT_READY = 0x30,
	CARD_ERROR_SEQUENCE,
	CARD_ERROR_DATAGRAM_DROPPED,
	CARD_ERROR_CQ_OVERRUN,
	CARD_ERRORS,
};

struct card_traffic {
	__u64 bytes[CARD_WAYS];
	__u64 packets[CARD_WAYS];
};

/*
 * The four cursors count WQEs from the QP's last reset, and each is at or ahead
 * of the next. A CQE is due while the last two differ.
 */
struct card_requester {
	struct card_lock lock;
	/* The oldest WQE waits until then; zero if it does not wait. */
	_Atomic __u64 deadline;
	_Atomic __u64 doorbells; /* what the chip must remember of them */
	__u32 posted; /* as far as the card has looked */
	__u32 sent;
	__u32 acked; /* or failed */
	__u32 retired;
	__u32 psn; /* of the WQE at @sent */
	__u32 acked_psn; /* of the WQE at @acked */
	__u64 reads; /* bit n: WQE acked + n is a READ or an atomic in flight */
	bool awaiting_ack;
	__u8 retries_used;
	__u8 rnr_retries_used;
	__u8 busy_rounds;
	bool announce_drained;
	/* Its error CQE is still due, and the other queue's flush waits. */
	atomic_bool has_culprit;
	__u8 planted; /* a syndrome that a fault wants from the responder */
	_Atomic __u64 late_until; /* the last deadline that late DMA has set */
	__u32 watched; /* the faults have seen the WQE before this */
	/* WQE waiter - 1 has found no receive, and is reported after this. */
	__u32 waiter;
	__u64 patient_until;
	/* For the CQE that is due. */
	__u32 length;
	__u8 opcode;
	__u8 syndrome;
	struct card_traffic traffic;
	/* In a chained ring, what describes each WQE from @retired on. */
	__u64 links[CARD_CHAIN_LINKS];
};

/* A READ or an atomic that has been executed, should it come again. */
struct card_saved_result {
	__u32 psn;
	__u32 packets : 24;
	__u32 opcode : 8;
	__u64 value; /* that an atomic found */
};

struct card_responder {
	struct card_lock lock;
	__u32 done; /* receives retired from the QP's own ring */
	__u32 posted; /* as last read from its record */
	__u32 srq; /* the QP's own, or the one that XRC last named */
	__u32 srq_wqe; /* index + 1 of one taken from the SRQ, or zero */
	__u32 psn;
	bool established;
	bool drained;
	atomic_bool has_culprit; /* as the requester's */
	__u8 syndrome; /* of the reserved WQE, if it has failed */
	__u8 next_saved; /* its place among the QP's saved results */
	__u8 saved_count;
	struct card_traffic traffic;
	_Atomic __u64 doorbells; /* what the chip must remember of them */
	__u64 link; /* in a chained ring, what describes the next WQE */
};

/* How many requests or commands have matched a fault rule. */
struct card_tally {
	__u32 rule;
	__u32 count;
};

/* What the in-memory link keeps for a QP; see staging.c for the ring. */
struct link_qp {
	__u32 staging_size;
	__u64 staging; /* its offset in the shared window */
	bool burst_failed; /* so its requests go singly */
	/* Byte positions in the ring. */
	_Atomic __u32 staged OWN_LINE;
	__u32 landed_as_read; /* under the responder's lock */
	/*
	 * The peer may have the receive CQE of a request whose own CQE is still
	 * due. It lies here as the peer's sender has this line anyway.
	 */
	atomic_bool completing;
	struct card_lock landing_lock OWN_LINE;
	_Atomic __u32 landed;
	_Atomic __u32 awaited; /* 1 + where a poll last gave up on a lander */
};

struct card_qp {
	_Atomic __u32 state;
	_Atomic __u8 migration; /* enum card_migration */
	/* The alternate path is now the primary, which ICM does not yet say. */
	bool path_moved;
	struct card_qp_config config;
	struct card_requester requester OWN_LINE;
	struct card_responder responder OWN_LINE;
	struct link_qp link OWN_LINE;
	_Atomic __u32 events; /* a bit for each type that is still to send */
	/* These two are the firmware's. */
	struct card_holds holds;
	__u64 second_look;
	__u32 client;
	/* Why its oldest or its last failed request failed; see explain.h. */
	char reason[CARD_REASON_SIZE];
	_Atomic __u8 last_error; /* a syndrome, but never a flush's */
	struct card_tally tallies[CARD_RULES]; /* under the requester's lock */
};

enum card_arming {
	CARD_DISARMED,
	CARD_ARMED_SOLICITED,
	CARD_ARMED,
};

struct card_cq {
	atomic_bool live;
	bool timestamps;
	__u8 eq;
	__u32 number;
	__u32 uar;
	__u32 qps; /* live ones that complete here */
	__u32 client;
	__u64 arm_record;
	struct card_holds holds;
	/* Index + 1 of a QP whose next completion waits for a timer. */
	_Atomic __u32 stalled_qp;
	_Atomic __u32 events;
	/* An arm doorbell that has not had the lock yet, or zero. */
	_Atomic __u64 arm_request;
	_Atomic __u32
		doorbell_count; /* entries consumed, if it has no record */
	struct card_ring ring OWN_LINE;

	struct card_lock lock OWN_LINE;
	struct card_journal journal;
	__u32 producer;
	__u32 consumer; /* as last read from its record */
	__u32 first; /* the index at which the ring came into use */
	__u32 skew; /* added to an index to give its slot */
	__u32 after_solicited; /* the producer index after the last one */
	__u32 notified; /* the producer index at the last event */
	__u32 notified_unread; /* how many entries were unread then */
	_Atomic __u32 event_order; /* that event's, among the card's */
	_Atomic __u8 arming;
	__u8 arm_sequence;
	__u8 fired_sequence;
	_Atomic __u8 error; /* the syndrome that broke the CQ */
	/* An event waits for so many entries, or else so many microseconds. */
	__u16 moderation_count;
	__u16 moderation_period;
	__u32 held; /* entries that the event which waits is for */
	_Atomic __u64 deadline; /* of that event, or zero */
};

#define CARD_SRQ_INDEX_SHIFT 16
#define CARD_SRQ_HEADER_SIZE 16 /* of each WQE, on all chips */

struct card_srq {
	atomic_bool live;
	__u32 number;
	__u32 pd;
	__u32 uar;
	bool leaving_xrc;
	__u32 client;
	atomic_bool takes_xrc; /* set last, after the next two */
	__u32 xrcd;
	__u32 cq;
	__u32 qps; /* live ones that receive from it, but for XRC */
	_Atomic __u32 events;
	struct card_ring ring;
	struct card_holds holds;

	struct card_lock lock OWN_LINE;
	struct card_journal journal;
	/* The next WQE's index, and below it 16 bits that count those taken. */
	__u32 position;
	__u16 posted; /* as last read from its record */
	__u16 limit;
	_Atomic __u32 doorbell_count; /* WQEs posted, if it has no record */
};

enum {
	CARD_ROCE_V1 = 1,
	CARD_ROCE_V2,
};

struct card_gid {
	__u8 bytes[CARD_GID_SIZE];
	__u8 version; /* zero if the entry is empty */
};

/* A port of a card or of the switch. */
struct card_port {
	_Atomic __u8 state; /* enum mfhca_port_state */
	__u8 cable; /* the number of the switch's port at one end of it */
	__u16 lid;
	bool is_ethernet;
	__u64 gid_prefix;
	__u64 guids[CARD_GIDS];
	__u16 pkeys[CARD_PKEYS];
	_Atomic __u32 pkey_violations;
	_Atomic __u32 qkey_violations;

	/* On Ethernet, the driver fills these. */
	bool takes_roce_v2;
	__u8 gids_used;
	struct card_gid gids[CARD_ETHERNET_GIDS];
	bool has_mac[CARD_ETHERNET_GIDS];

	/* For the management agents. */
	struct mfhca_smp info; /* the rest of PortInfo */
	struct card_traffic past_traffic; /* of QPs that are gone */
	__u64 cleared_at[CARD_COUNTERS];
};

/* See range_lock.c. */
struct card_range_lock {
	struct card_lock slot;
	_Atomic __u64 start;
	_Atomic __u64 end; /* zero while it holds no range */
} OWN_LINE;

struct card_state {
	/* From INIT_HCA: numbers carry generation bits above these masks. */
	__u32 qp_mask;
	__u32 cq_mask;
	__u32 srq_mask;
	__u32 region_mask;
	__u32 reserved_key; /* for bus addresses; no region may have it */
	__u32 blueflame_start; /* the first such page among the UARs */
	atomic_bool watched; /* there is a fault rule, a trace or late DMA */
	bool check_av_port;
	__u32 special_qps[2]; /* port 1's QP0 and QP1, or zero */
	bool groups_are_counted; /* or else their members are marked */
	__u32 group_size;
	__u32 group_count;
	__u32 group_hash_size;
	__u64 groups; /* in ICM */
	_Atomic __u32 group_version; /* odd while an entry is being written */
	_Atomic __u32 violations;

	struct card_port ports[CARD_PORTS] OWN_LINE;

	_Atomic __u32 errors[CARD_WAYS][CARD_ERRORS] OWN_LINE;

	struct card_set live_qps OWN_LINE;
	/*
	 * The QPs that have used a crowded region of late. One joins under
	 * either of its locks, and leaves under both, with nothing staged.
	 */
	struct card_set crowd;
	struct card_set written_groups;
	struct card_set xrc_pds; /* each that has ever had an XRC SRQ */

	/* Objects that have something for the firmware's process to do. */
	_Atomic __u32 completion_events OWN_LINE; /* fired so far */
	struct card_set noisy_qps OWN_LINE;
	struct card_set noisy_cqs;
	struct card_set noisy_srqs;

	_Atomic __u64 exclusive_ranges OWN_LINE; /* a bit for each such lock */
	struct card_range_lock range_locks[CARD_RANGE_LOCKS];
	struct card_cq cqs[CARD_QUEUES];
	struct card_srq srqs[CARD_QUEUES];
	struct card_region regions[1U << CARD_LOG_REGIONS];
	/* By QP. They lie apart, as most QPs never touch theirs. */
	struct card_saved_result saved_results[CARD_QPS][CARD_MOST_READS];
	/* Each ICM page's bus address, with bit 0 set if it is mapped. */
	_Atomic __u64 icm[CARD_ICM_PAGES];
	/* Last, as sparse takes an array of 2^31 bits for a flexible one. */
	struct card_qp qps[CARD_QPS];
};

struct card_client {
	__u8 wishes; /* enum card_wish */
	__u32 run;
	/* The rate of its explanations. */
	atomic_bool knows_limit;
	_Atomic __u32 suppressed;
	_Atomic __u64 paid_until;
	/* A bit for each of its threads that is in a slow verb. */
	_Atomic __u64 in_command[CARD_THREADS / 64];
	_Atomic __u64 command_began; /* the latest of those */
	/* Bit n: a QP in a word n, modulo 64, of a set may have staged data. */
	_Atomic __u64 staged_for OWN_LINE;
};

struct card_rule_slot {
	_Atomic __u32 id; /* set last; zero if the slot is empty */
	_Atomic __u32 fired;
	struct card_rule rule;
};

struct card_switch_state {
	__u16 pci_devices[CARD_MAX_CARDS];
	__u64 started;
	unsigned int count;
	unsigned int ports_per_card;
	bool strict;
	bool is_ethernet;

	/* Port 0 is the switch's own. */
	struct card_port ports[1 + CARD_CABLES];
	struct mfhca_smp info; /* SwitchInfo */
	__u64 traps;
	bool routes_multicast;
	__u32 multicast[CARD_MULTICAST_LIDS]; /* a bit for each cable */
	__u8 routes[MFHCA_FIRST_MULTICAST_LID]; /* see switch_route() */

	unsigned int watchers;
	__u32 last_rule;
	struct card_rule_slot rules[CARD_RULES];
	struct card_client clients[CARD_CLIENTS];

	/* The memory of the cards that have any follows these. */
	struct card_state cards[];
};

#endif
