/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The transport engine: the part of a card that any process may run. */
#ifndef MFHCA_CARD_ENGINE_H
#define MFHCA_CARD_ENGINE_H

#include <mfhca/hw/eqe.h>
#include <mfhca/hw/regs.h>
#include <mfhca/hw/wqe.h>

#include "state.h"

#define ARRAY_SIZE(array)   (sizeof(array) / sizeof((array)[0]))
#define likely(condition)   __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

#define NS_PER_US     1000ULL
#define NS_PER_SECOND 1000000000ULL

/* Keeps a function out of the code that a plain SEND or WRITE runs. */
#define OFF_PATH __attribute__((noinline))

/* More than fit into the largest WQE. */
#define CARD_MAX_PIECES 64

#define CARD_MLX_HEADER_ROOM 96
#define CARD_CQE_SIZE	     32

/* But on Tavor, a key's low bits are no part of its index, and may change. */
#define CARD_KEY_TAG_BITS 8

/* A BlueFlame register has two halves of this size. */
#define CARD_BLUEFLAME_BUFFER 256

/* One process's handle on a card. */
struct card {
	struct card_state *state;
	struct card_host *host;
	const struct card_chip *chip;
	struct card_switch *sw;
	struct card_firmware *firmware; /* NULL in the other processes */
	unsigned int index;
	bool strict;
	struct card_window memory; /* its own, if it has any */
};

struct card_burst;
struct card_message;

struct card_switch {
	struct card_switch_state *state;
	/* The switch's management agent, in the firmware's process. */
	void (*manage)(struct card_switch *sw,
		       const struct card_message *message);
	unsigned int count;
	struct card cards[CARD_MAX_CARDS];
};

/* A run of bytes whose key has been checked. */
struct card_piece {
	/* If set, at.bus counts from the start of the first of these. */
	const struct card_pages *paged;
	struct card_span at;
	__u32 length;
};

struct card_buffer {
	struct card *card;
	unsigned int count;
	__u64 length;
	struct card_piece pieces[CARD_MAX_PIECES];
};

/* What a bind or a fast registration makes of a key. */
struct card_grant {
	__u64 address;
	__u64 length;
	__u8 access;
	bool type_2;
	bool zero_based;
	__u32 region_key;
	__u64 page_list; /* on the bus */
	__u32 page_shift;
};

/* A send WQE, decoded. */
struct card_request {
	__u8 opcode;
	bool signaled;
	bool solicited;
	__be32 immediate;
	__u32 rkey; /* or the key to invalidate, bind or register */
	__u32 remote_srq;
	struct card_grant grant;
	char *reason; /* for a failure; NULL if nobody would be told */
	__u32 refused_key; /* if an lkey is that reason */
	__u64 remote_address;
	__u64 operand;
	__u64 compare;
	const struct card_address *address;
	__u32 remote_qpn;
	__u32 qkey;
	struct card_address datagram_address;
	struct card_buffer data;
	/* On the MLX transport, which is for management datagrams alone. */
	bool keeps_source_lid;
	__be32 packet[(sizeof(struct mfhca_smp) + CARD_MLX_HEADER_ROOM) /
		      sizeof(__be32)];
};

/* A request on the wire: all of its packets at once. */
struct card_message {
	const struct card_request *request;
	const struct card_port *source;
	struct card_qp *sender; /* its requester is locked; or NULL */
	struct card_burst *burst; /* that this WRITE's copy may join, or NULL */
	__u32 source_qpn;
	__u32 psn;
	__u32 packets;
	__u16 slid;
	__u16 pkey;
	bool on_vl15;
	bool may_migrate; /* the sender is not in the migrated state */
	__u8 transport;
	__u8 log_mtu;
};

enum card_answer {
	CARD_ACK,
	CARD_NAK, /* the detail is the requester's syndrome */
	CARD_NOT_READY, /* the detail is the RNR timer */
	CARD_SILENCE,
	CARD_HELD, /* it has not been sent, and its timer is running */
	CARD_BUSY, /* a lock was not to be had: nothing has happened yet */
};

struct card_reply {
	__u8 answer;
	__u8 detail;
	bool may_migrate; /* as in a message */
} __attribute__((aligned(4))); /* which keeps it in one register */

struct card_completion {
	const struct card_qp *qp;
	struct card_cq *cq;
	const struct card_ring *ring;
	__u32 wqe; /* its index or counter */
	__u32 length;
	__u8 opcode; /* of the send WQE, on both sides */
	__u8 syndrome;
	bool is_send;
	/* What a successful receive took; otherwise NULL. */
	const struct card_message *message;
	__u8 pkey_index;
};

/* How one generation lays out what the engine reads and writes. */
struct card_chip {
	__u16 pci_device;
	__u8 key_shift; /* takes a key to its region's index */
	bool invalidates; /* it knows a SEND with invalidation */

	void (*doorbell)(struct card *card, __u32 uar, unsigned int offset,
			 __u64 value);
	/* What the host has posted to a work queue, or consumed from a CQ. */
	__u32 (*read_record)(struct card *card, const struct card_ring *ring);

	/* Whether the WQE after those that are done has been posted. */
	bool (*has_send)(struct card *card, struct card_qp *qp);
	/* Decodes that WQE, and returns a syndrome. */
	__u8 (*read_send)(struct card *card, struct card_qp *qp,
			  struct card_request *request);
	/* If set, skips the WQEs for which that one's error CQE also stands. */
	void (*skip_sends)(struct card *card, struct card_qp *qp);

	/* How many WQEs follow those that are done; it may tell fewer. */
	__u32 (*count_receives)(struct card *card, struct card_qp *qp);
	/* The scatter list of one of those, at its longest; or NULL. */
	const struct mfhca_data_seg *(*find_receive)(struct card *card,
						     const struct card_qp *qp,
						     __u32 index,
						     __u32 *segments);
	/* The index of the WQE that follows on an SRQ's list. */
	__u32 (*srq_link)(const struct card_ring *ring, const void *wqe);

	/* Writes all but the ownership. @lap is the parity of the ring's. */
	void (*write_cqe)(struct card *card, void *cqe,
			  const struct card_completion *completion, bool lap);
	void (*publish_cqe)(void *cqe, bool lap);
	/* Whether write_cqe() has run on this entry and publish_cqe() not. */
	bool (*cqe_unpublished)(const void *cqe, bool lap);
	/* If set, prepares a locked CQ for carrying on in another ring. */
	void (*leave_cq_ring)(struct card *card, struct card_cq *cq,
			      const struct card_ring *next);
};

extern const struct card_chip card_arbel, card_connectx, card_tavor;

static inline struct card_qp *card_qp(struct card *card, __u32 number)
{
	return &card->state->qps[number & card->state->qp_mask];
}

static inline struct card_cq *card_cq(struct card *card, __u32 number)
{
	return &card->state->cqs[number & card->state->cq_mask];
}

static inline struct card_srq *card_srq(struct card *card, __u32 number)
{
	return &card->state->srqs[number & card->state->srq_mask];
}

static inline struct card_region *card_region(const struct card *card,
					      __u32 key)
{
	return &card->state->regions[key >> card->chip->key_shift &
				     card->state->region_mask];
}

static inline bool is_window(const struct card_region *region)
{
	return region->kind >= CARD_WINDOW_1;
}

static inline struct card_client *client_of(const struct card *card,
					    __u32 number)
{
	return &card->sw->state->clients[number % CARD_CLIENTS];
}

/* What this thread's locks name as their holder. */
static inline __u32 holder_id(const struct card *card)
{
	return card->host->id | card_thread.holder;
}

static inline __u32 host_of(__u32 holder)
{
	return holder & ((1U << CARD_THREAD_SHIFT) - 1);
}

static inline bool is_watched(const struct card *card)
{
	return unlikely(atomic_load_explicit(&card->state->watched,
					     memory_order_relaxed));
}

static inline __u32 qp_index(const struct card *card, const struct card_qp *qp)
{
	return qp - card->state->qps;
}

static inline enum mfhca_qp_state qp_state(const struct card_qp *qp)
{
	return atomic_load_explicit(&qp->state, memory_order_acquire);
}

static inline bool qp_may_migrate(const struct card_qp *qp)
{
	return atomic_load_explicit(&qp->migration, memory_order_relaxed) !=
	       CARD_PATH_MIGRATED;
}

static inline struct card_port *qp_port(const struct card *card,
					const struct card_qp *qp)
{
	return &card->state->ports[qp->config.path.port - 1];
}

/* The domain of the keys that a peer sends, for the responder's holder. */
static inline __u32 responder_pd(struct card *card, const struct card_qp *qp)
{
	return unlikely(qp->config.transport == MFHCA_XRC) ?
		       card_srq(card, qp->responder.srq)->pd :
		       qp->config.pd;
}

static inline unsigned int port_count(const struct card *card)
{
	return card->sw->state->ports_per_card;
}

static inline unsigned int port_gid_count(const struct card_port *port)
{
	return port->is_ethernet ? CARD_ETHERNET_GIDS : CARD_GIDS;
}

static inline struct card *link_card(struct card_switch *sw, unsigned int cable)
{
	return &sw->cards[(cable - 1) / CARD_PORTS];
}

/* The card's port at the end of a cable, or NULL if there is no such cable. */
static inline struct card_port *link_far_end(struct card_switch *sw,
					     unsigned int cable)
{
	if (cable - 1 >= sw->count * CARD_PORTS)
		return NULL;
	return &link_card(sw, cable)->state->ports[(cable - 1) % CARD_PORTS];
}

/* Routes are stored so that zero means none. */
static inline unsigned int switch_route(const struct card_switch_state *state,
					__u16 lid)
{
	return state->routes[lid] ^ CARD_NO_ROUTE;
}

static inline void switch_set_route(struct card_switch_state *state, __u16 lid,
				    unsigned int cable)
{
	state->routes[lid] = cable ^ CARD_NO_ROUTE;
}

/* @way is the request's, from where @traffic is; a READ's data goes back. */
static inline void count_traffic(struct card_traffic *traffic, unsigned int way,
				 const struct card_message *message)
{
	if (message->request->opcode == MFHCA_WQE_READ) {
		traffic->packets[way]++;
		way = !way;
	}
	traffic->bytes[way] += message->request->data.length;
	traffic->packets[way] += message->packets;
}

/* @way is CARD_OUT for a requester, and CARD_IN for a responder. */
static inline void count_error(struct card *card, unsigned int way, __u8 error)
{
	atomic_fetch_add_explicit(&card->state->errors[way][error], 1,
				  memory_order_relaxed);
}

static inline bool is_atomic(__u8 opcode)
{
	return opcode == MFHCA_WQE_COMPARE_SWAP ||
	       opcode == MFHCA_WQE_FETCH_ADD;
}

static inline bool is_send(__u8 opcode)
{
	return opcode == MFHCA_WQE_SEND || opcode == MFHCA_WQE_SEND_IMM ||
	       opcode == MFHCA_WQE_SEND_INVALIDATE;
}

/* These change a key on the requester's own card, and send nothing. */
static inline bool is_local(__u8 opcode)
{
	return opcode >= MFHCA_WQE_BIND;
}

static inline bool takes_receive(__u8 opcode)
{
	return is_send(opcode) || opcode == MFHCA_WQE_WRITE_IMM;
}

static inline bool is_multicast(const struct card_message *message)
{
	return message->transport == MFHCA_UD &&
	       message->request->remote_qpn == MFHCA_MULTICAST_QPN;
}

static inline bool is_reliable(__u8 transport)
{
	return transport == MFHCA_RC || transport == MFHCA_XRC;
}

/* The remote right that an operation needs; none for a SEND. */
static inline unsigned int access_needed(__u8 opcode)
{
	if (is_send(opcode))
		return 0;
	if (is_atomic(opcode))
		return MFHCA_ACCESS_ATOMIC;
	return opcode == MFHCA_WQE_READ ? MFHCA_ACCESS_REMOTE_READ :
					  MFHCA_ACCESS_REMOTE_WRITE;
}

/* What a region must allow, for a window on it to give @access. */
static inline unsigned int access_for_window(unsigned int access)
{
	return access & (MFHCA_ACCESS_REMOTE_WRITE | MFHCA_ACCESS_ATOMIC) ?
		       MFHCA_ACCESS_BIND | MFHCA_ACCESS_LOCAL_WRITE :
		       MFHCA_ACCESS_BIND;
}

static inline struct card_reply reply(enum card_answer answer, __u8 detail)
{
	return (struct card_reply){ .answer = answer, .detail = detail };
}

static inline void set_add(struct card_set *set, __u32 index)
{
	atomic_fetch_or(&set->words[index / 64], 1ULL << index % 64);
}

static inline bool set_has(const struct card_set *set, __u32 index)
{
	return set->words[index / 64] >> index % 64 & 1;
}

/* The first member from @index on, or CARD_QPS. */
static inline __u32 set_next(const struct card_set *set, __u32 index)
{
	while (index < CARD_QPS) {
		__u64 word = atomic_load_explicit(&set->words[index / 64],
						  memory_order_relaxed) >>
			     index % 64;

		if (word)
			return index + __builtin_ctzll(word);
		index = (index | 63) + 1;
	}
	return CARD_QPS;
}

static inline bool qp_uses_pd(struct card *card, const struct card_qp *qp,
			      __u32 pd)
{
	return qp->config.pd == pd ||
	       (qp->config.transport == MFHCA_XRC &&
		set_has(&card->state->xrc_pds, pd % CARD_QPS)) ||
	       (qp->config.has_srq && card_srq(card, qp->config.srq)->pd == pd);
}

/* What the host has posted or consumed, by its record or else its doorbells. */
static inline __u32 host_count(struct card *card, const struct card_ring *ring,
			       _Atomic __u32 *doorbell_count)
{
	return ring->record ? card->chip->read_record(card, ring) :
			      atomic_load(doorbell_count);
}

/* notify.c */

void card_violation(struct card *card, const char *format, ...)
	__attribute__((format(printf, 2, 3), cold));
/* For the rules that Linux's own driver is known to break. */
void card_warning(struct card *card, const char *format, ...)
	__attribute__((format(printf, 2, 3), cold));
/* See takeover.c. @owner is the client whose object is waited for. */
bool holder_is_stuck(const struct card *card, __u32 holder, __u32 owner);
void card_attend(struct card *card, struct card_set *set, __u32 index);
void qp_attend(struct card *card, struct card_qp *qp);
void qp_raise(struct card *card, struct card_qp *qp,
	      enum mfhca_event_type type);
void qp_fail(struct card *card, struct card_qp *qp);

/* log.c. These start the line with the queue's name. */
void qp_log(struct card *card, const struct card_qp *qp, enum card_wish topic,
	    const char *format, ...)
	__attribute__((format(printf, 4, 5), cold));
void cq_log(struct card *card, const struct card_cq *cq, enum card_wish topic,
	    const char *format, ...)
	__attribute__((format(printf, 4, 5), cold));

/* trace.c */
#define CARD_ADDRESS_SIZE 56
void describe_address(const struct card_address *address,
		      char text[CARD_ADDRESS_SIZE]);
void trace_request(struct card *card, const struct card_qp *qp,
		   const struct card_request *request);
void trace_completion(struct card *card,
		      const struct card_completion *completion);

/* fault.c */
bool fault_read_rule(const struct card *card, unsigned int index, __u32 client,
		     struct card_rule *rule);
bool fault_count(struct card *card, unsigned int index,
		 const struct card_rule *rule, struct card_tally *tally);
bool watch_request(struct card *card, struct card_qp *qp,
		   const struct card_request *request,
		   struct card_reply *result);
__u8 fault_planted(struct card *card, const struct card_qp *qp,
		   const struct card_message *message);

/* late.c */
bool late_hold(struct card *card, struct card_qp *qp);
void late_release_all(struct card *card, const struct card_cq *cq);
bool late_release(struct card_qp *qp, __u64 deadline);

/* cq.c */
void cq_break(struct card *card, struct card_cq *cq, __u8 syndrome);
bool cq_push(struct card *card, const struct card_completion *completion,
	     __u32 *retired, __u32 value);
void cq_arm(struct card *card, struct card_cq *cq, enum card_arming arming,
	    __u8 sequence, __u32 consumer);
bool cq_apply_arm(struct card *card, struct card_cq *cq);
__u64 cq_run_timer(struct card *card, struct card_cq *cq);
void cq_recover(struct card *card, struct card_cq *cq);
void cq_reset(struct card_cq *cq);
bool cq_switch_ring(struct card *card, struct card_cq *cq,
		    const struct card_ring *ring);

/* connectx/cqe.c */
void connectx_take_cqe(struct card *card, const struct card_ring *ring,
		       __u32 index);

/* keys.c */
typedef bool holder_test(const struct card *card, __u32 holder, __u32 owner);
bool key_revoke(struct card *card, struct card_region *region,
		holder_test *may_pass);
struct card_reply key_execute(struct card *card, struct card_qp *qp,
			      const struct card_request *request);
struct card_reply key_invalidate_for_peer(struct card *card, struct card_qp *qp,
					  const struct card_message *message);

/* posted.c */
void posted_warn(struct card *card, const struct card_region *region);

/* migration.c */
void path_migrate(struct card *card, struct card_qp *qp);
bool path_fail_over(struct card *card, struct card_qp *qp);
void path_hear_peer(struct card_qp *qp);
enum card_answer path_follow_peer(struct card *card, struct card_qp *qp,
				  const struct card_port *port,
				  const struct card_message *message);

/* xrc.c */
struct card_reply xrc_select(struct card *card, struct card_qp *qp,
			     const struct card_message *message);
bool xrc_withdraw(struct card *card, struct card_srq *srq);

/* receive.c */
struct card_reply receive_deliver(struct card *card, struct card_qp *qp,
				  const struct card_message *message);
struct card_reply receive_reserve(struct card *card, struct card_qp *qp,
				  const struct card_message *message);
struct card_reply receive_complete(struct card *card, struct card_qp *qp,
				   const struct card_message *message,
				   __u32 length, __u8 syndrome);
struct card_reply receive_refuse(struct card *card, struct card_qp *qp,
				 const struct card_message *message,
				 __u8 syndrome);
bool receive_flush(struct card *card, struct card_qp *qp);
bool receive_return_srq_wqe(struct card *card, struct card_qp *qp);
void srq_recover(struct card_srq *srq);

/* requester.c */
void requester_wait_until(struct card *card, struct card_qp *qp,
			  __u64 deadline);
void requester_ring(struct card *card, struct card_qp *qp);
bool requester_run(struct card *card, struct card_qp *qp);
bool requester_run_locked(struct card *card, struct card_qp *qp);
void requester_end_drain(struct card *card, struct card_qp *qp);
void requester_reset(struct card_qp *qp);

/* responder.c */
struct card_reply responder_accept(struct card *card, struct card_port *port,
				   __u32 qpn,
				   const struct card_message *message);
struct card_reply responder_reject(struct card *card, struct card_qp *qp,
				   const struct card_message *message,
				   __u8 syndrome);
bool responder_end_burst(struct card_burst *burst);
void responder_reset(struct card_qp *qp);
int responder_pkey_index(const struct card *card, const struct card_qp *qp,
			 const struct card_message *message);

/* rdma.c */
struct card_reply rdma_serve(struct card *card, struct card_qp *qp,
			     const struct card_message *message);
struct card_reply rdma_repeat(struct card *card, struct card_qp *qp,
			      const struct card_message *message);

/* link.c */
struct card_reply link_send(struct card_switch *sw,
			    const struct card_message *message);
bool port_has_gid(const struct card_port *port, const __u8 *gid);
struct card_reply link_forward(struct card_switch *sw,
			       const struct card_message *message);
struct card_reply link_deliver(struct card_switch *sw, unsigned int cable,
			       const struct card_message *message);
void link_write_grh(struct mfhca_grh *grh, const struct card_message *message);

/* ethernet.c */
bool ethernet_has_gid(const struct card_port *port, const __u8 *gid,
		      __u8 version);
struct card_reply ethernet_send(struct card_switch *sw,
				const struct card_message *message);
__u8 ethernet_header_type(const struct card_message *message);
void ethernet_finish_grh(struct mfhca_grh *grh,
			 const struct card_message *message);

/* mlx.c */
__u8 mlx_unwrap(struct card *card, struct card_request *request,
		struct card_message *message);

/* multicast.c */
__u32 multicast_hash(const struct card *card, const __u8 *gid);
void multicast_deliver(struct card *card, struct card_port *port,
		       const struct card_message *message);

/* range_lock.c */
struct card_range_lock *range_lock(const struct card_buffer *buffer,
				   bool is_exclusive);
bool range_widen(struct card_range_lock *lock,
		 const struct card_buffer *buffer);
void range_unlock(struct card *card, struct card_range_lock *lock);

/* stream.c */
void stream_end(void);
void stream_note_receive(const struct card_cq *cq);
void stream_note_empty_poll(const struct card_cq *cq);

/* staging.c */
void staging_prepare(struct card *card, const struct card_qp *qp);
bool staging_put(struct card *card, struct card_qp *qp,
		 const struct card_buffer *to, __u32 skip,
		 const struct card_buffer *from);
enum card_answer staging_settle(struct card *card, struct card_qp *qp,
				bool last_chance);
bool staging_catch_up(struct card *card, struct card_qp *qp);

#endif
