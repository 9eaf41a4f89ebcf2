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

#include "card.h"
#include "lock.h"

#define CARD_LOG_QUEUES	    16 /* of each kind: QPs, CQs and SRQs */
#define CARD_QUEUES	    (1U << CARD_LOG_QUEUES)
#define CARD_LOG_REGIONS    19
#define CARD_ICM_PAGES	    (1U << 20)
#define CARD_ATOMIC_LOCKS   (MFHCA_PAGE_SIZE / sizeof(__u64))
#define CARD_PORTS	    2
#define CARD_CABLES	    (CARD_MAX_CARDS * CARD_PORTS)
#define CARD_MULTICAST_LIDS 1024
#define CARD_NO_ROUTE	    0xff
#define CARD_COUNTERS	    4
#define CARD_GIDS	    32
#define CARD_PKEYS	    64

#define CARD_GID_SIZE 16

#define CACHE_LINE 64
#define OWN_LINE   __attribute__((aligned(CACHE_LINE)))

/* A set of QPs, CQs or SRQs, by table index. */
struct card_set {
	_Atomic __u64 words[CARD_QUEUES / 64];
};

/*
 * Who may be copying through a region, so that deregistration knows whom to
 * wait for. A higher value names one QP, by REGION_ONE_USER plus its index.
 */
enum {
	REGION_INVALID,
	REGION_UNUSED,
	REGION_MANY_USERS,
	REGION_ONE_USER,
};

struct card_region {
	_Atomic __u32 users;
	__u32 key;
	__u32 pd;
	__u8 access;
	__u8 page_shift;
	bool contiguous;
	__u64 start;
	__u64 length;
	__u64 bus; /* of the first byte, if contiguous */
	__u64 mtt; /* in ICM */
	__u32 pages; /* zero for a physical region */
	/* How far a deregistration that had to wait has come. */
	__u32 leaving_users;
	__u32 leaving_step;
} OWN_LINE;

/* A ring inside a region, and the record in which the host counts for it. */
struct card_ring {
	__u32 region;
	__u32 key;
	__u32 start; /* bytes into the region */
	__u8 log_size;
	__u8 log_stride;
	bool card_writes;
	__u32 record_tag;
	__u64 record; /* on the bus */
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

/* Changes only while the firmware holds all of the QP's locks. */
struct card_qp_config {
	__u32 number;
	__u32 remote_qpn;
	__u32 pd;
	__u32 uar;
	__u32 qkey;
	__u32 send_cq;
	__u32 receive_cq;
	__u32 srq;
	bool has_srq;
	bool signal_all;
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
	struct card_address path;
	struct card_ring sq;
	struct card_ring rq;
};

enum {
	CARD_OUT,
	CARD_IN,
	CARD_WAYS,
};

struct card_traffic {
	__u64 bytes[CARD_WAYS];
	__u64 packets[CARD_WAYS];
};

struct card_requester {
	struct card_lock lock;
	__u32 done; /* WQEs retired */
	__u32 psn;
	/* The oldest WQE waits until then; zero if it does not wait. */
	_Atomic __u64 deadline;
	bool awaiting_ack;
	__u8 retries_used;
	__u8 rnr_retries_used;
	__u8 busy_rounds;
	bool announce_drained;
	/* WQE finished - 1 has run, and its CQE is due, with these. */
	__u32 finished;
	__u32 length;
	__u8 opcode;
	__u8 syndrome;
	struct card_traffic traffic;
};

struct card_responder {
	struct card_lock lock;
	__u32 done; /* receives retired from the QP's own ring */
	__u32 posted; /* as last read from its record */
	__u32 srq_wqe; /* index + 1 of one taken from the SRQ, or zero */
	__u32 psn;
	__u32 landed; /* as last read */
	bool established;
	bool drained;
	__u8 syndrome; /* of the reserved WQE, if it has failed */
	__u64 atomic_result; /* for a repeated request */
	struct card_traffic traffic;
};

struct card_qp {
	_Atomic __u32 state;
	__u32 staging_size;
	__u64 staging; /* on the bus */
	struct card_qp_config config;
	struct card_requester requester OWN_LINE;
	struct card_responder responder OWN_LINE;
	/* Byte positions in the staging ring. */
	_Atomic __u32 staged OWN_LINE;
	struct card_lock landing_lock OWN_LINE;
	_Atomic __u32 landed;
	_Atomic __u32 events; /* a bit for each type that is still to send */
	/* These two are the firmware's. */
	struct card_holds holds;
	__u64 second_look;
};

enum card_arming {
	CARD_DISARMED,
	CARD_ARMED_SOLICITED,
	CARD_ARMED,
};

struct card_cq {
	atomic_bool live;
	__u8 eq;
	__u32 number;
	__u32 uar;
	__u32 pd;
	__u32 qps; /* live ones that complete here */
	__u64 arm_record;
	struct card_holds holds;
	/* Index + 1 of a QP whose next completion waits for a timer. */
	_Atomic __u32 stalled_qp;
	_Atomic __u32 events;
	/* An arm doorbell that has not had the lock yet, or zero. */
	_Atomic __u64 arm_request;
	struct card_ring ring OWN_LINE;

	struct card_lock lock OWN_LINE;
	struct card_journal journal;
	__u32 producer;
	__u32 consumer; /* as last read from its record */
	__u32 after_solicited; /* the producer index after the last one */
	__u8 arming;
	__u8 arm_sequence;
	__u8 fired_sequence;
	__u8 error; /* the syndrome that broke the CQ */
};

struct card_srq {
	atomic_bool live;
	__u32 number;
	__u32 pd;
	__u32 qps; /* live ones that receive from it */
	_Atomic __u32 events;
	struct card_ring ring;
	struct card_holds holds;

	struct card_lock lock OWN_LINE;
	struct card_journal journal;
	/* The next WQE's index, and below it 16 bits that count those taken. */
	__u32 position;
	__u16 posted; /* as last read from its record */
	__u16 limit;
};

/* A port of a card or of the switch. */
struct card_port {
	_Atomic __u8 state; /* enum mfhca_port_state */
	__u8 cable; /* the number of the switch's port at one end of it */
	__u16 lid;
	__u64 gid_prefix;
	__u64 guids[CARD_GIDS];
	__u16 pkeys[CARD_PKEYS];
	_Atomic __u32 pkey_violations;
	_Atomic __u32 qkey_violations;

	/* For the management agents. */
	struct mfhca_smp info; /* the rest of PortInfo */
	struct card_traffic past_traffic; /* of QPs that are gone */
	__u64 cleared_at[CARD_COUNTERS];
};

struct card_state {
	/* From INIT_HCA: numbers carry generation bits above these masks. */
	__u32 qp_mask;
	__u32 cq_mask;
	__u32 srq_mask;
	__u32 region_mask;
	bool check_av_port;
	__u32 special_qps[2]; /* port 1's QP0 and QP1, or zero */
	__u32 group_count;
	__u32 group_hash_size;
	__u64 groups; /* in ICM */
	_Atomic __u32 group_version; /* odd while an entry is being written */
	_Atomic __u32 violations;

	struct card_port ports[CARD_PORTS] OWN_LINE;

	/* Objects that have something for the firmware's process to do. */
	struct card_set noisy_qps OWN_LINE;
	struct card_set noisy_cqs;
	struct card_set noisy_srqs;

	struct card_lock atomic_locks[CARD_ATOMIC_LOCKS];
	struct card_qp qps[CARD_QUEUES];
	struct card_cq cqs[CARD_QUEUES];
	struct card_srq srqs[CARD_QUEUES];
	struct card_region regions[1U << CARD_LOG_REGIONS];
	/* Each ICM page's bus address, with bit 0 set if it is mapped. */
	_Atomic __u64 icm[CARD_ICM_PAGES];
};

struct card_switch_state {
	__u16 pci_devices[CARD_MAX_CARDS];
	__u64 started;
	unsigned int count;
	bool strict;

	/* Port 0 is the switch's own. */
	struct card_port ports[1 + CARD_CABLES];
	struct mfhca_smp info; /* SwitchInfo */
	__u64 traps;
	bool routes_multicast;
	__u32 multicast[CARD_MULTICAST_LIDS]; /* a bit for each cable */
	__u8 routes[MFHCA_FIRST_MULTICAST_LID]; /* see switch_route() */

	/* The memory of the cards that have any follows these. */
	struct card_state cards[];
};

#endif
