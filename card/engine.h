/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The transport engine: the part of a card that any process may run. */
#ifndef MFHCA_CARD_ENGINE_H
#define MFHCA_CARD_ENGINE_H

#include <mfhca/hw/eqe.h>
#include <mfhca/hw/regs.h>
#include <mfhca/hw/wqe.h>

#include "state.h"

#define ARRAY_SIZE(array)   (sizeof(array) / sizeof((array)[0]))
#define unlikely(condition) __builtin_expect(!!(condition), 0)

/* More than fit into the largest WQE. */
#define CARD_MAX_PIECES 64

#define CARD_MLX_HEADER_ROOM 80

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
	/* If set, at.bus counts from the start of this region's first page. */
	const struct card_region *paged;
	struct card_span at;
	__u32 length;
};

struct card_buffer {
	struct card *card;
	unsigned int count;
	__u64 length;
	struct card_piece pieces[CARD_MAX_PIECES];
};

/* A send WQE, decoded. */
struct card_request {
	__u8 opcode;
	bool signaled;
	bool solicited;
	__be32 immediate;
	__u32 rkey;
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
	__u32 source_qpn;
	__u32 psn;
	__u32 packets;
	__u16 slid;
	__u16 pkey;
	bool on_vl15;
	__u8 transport;
	__u8 log_mtu;
};

enum card_answer {
	CARD_ACK,
	CARD_NAK, /* the detail is the requester's syndrome */
	CARD_NOT_READY, /* the detail is the RNR timer */
	CARD_SILENCE,
	CARD_BUSY, /* a lock was not to be had: nothing has happened yet */
};

struct card_reply {
	__u8 answer;
	__u8 detail;
};

struct card_completion {
	const struct card_qp *qp;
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

	void (*doorbell)(struct card *card, __u32 uar, unsigned int offset,
			 __u64 value);
	/* What the host has posted to a work queue, or consumed from a CQ. */
	__u32 (*host_count)(struct card *card, const struct card_ring *ring);
	/* These two return a syndrome. */
	__u8 (*read_send)(struct card *card, struct card_qp *qp, __u32 counter,
			  struct card_request *request);
	/* Stops once the buffer is long enough, as later keys are not checked.
	 */
	__u8 (*read_receive)(const struct card_qp *qp, const void *wqe,
			     __u32 stride, __u32 pd, __u64 wanted,
			     struct card_buffer *buffer);
	/* The byte offset of the WQE that follows on an SRQ's list. */
	__u32 (*srq_link)(const void *wqe);
	/* Writes all but the ownership. */
	void (*write_cqe)(void *cqe, const struct card_completion *completion);
	void (*publish_cqe)(void *cqe);
	/* Whether write_cqe() has run on this entry and publish_cqe() not. */
	bool (*cqe_unpublished)(const void *cqe);
};

extern const struct card_chip card_arbel;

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

static inline __u32 qp_index(const struct card *card, const struct card_qp *qp)
{
	return qp - card->state->qps;
}

static inline enum mfhca_qp_state qp_state(const struct card_qp *qp)
{
	return atomic_load_explicit(&qp->state, memory_order_acquire);
}

static inline struct card_port *qp_port(const struct card *card,
					const struct card_qp *qp)
{
	return &card->state->ports[qp->config.path.port - 1];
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

static inline bool is_atomic(__u8 opcode)
{
	return opcode == MFHCA_WQE_COMPARE_SWAP ||
	       opcode == MFHCA_WQE_FETCH_ADD;
}

static inline bool is_send(__u8 opcode)
{
	return opcode == MFHCA_WQE_SEND || opcode == MFHCA_WQE_SEND_IMM;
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

static inline struct card_reply reply(enum card_answer answer, __u8 detail)
{
	return (struct card_reply){ answer, detail };
}

static inline void set_add(struct card_set *set, __u32 index)
{
	atomic_fetch_or(&set->words[index / 64], 1ULL << index % 64);
}

/* notify.c */

void card_violation(struct card *card, const char *format, ...)
	__attribute__((format(printf, 2, 3), cold));
/* For the rules that Linux's own driver is known to break. */
void card_warning(struct card *card, const char *format, ...)
	__attribute__((format(printf, 2, 3), cold));
void card_attend(struct card *card, struct card_set *set, __u32 index);
void qp_attend(struct card *card, struct card_qp *qp);
void qp_raise(struct card *card, struct card_qp *qp,
	      enum mfhca_event_type type);
void qp_fail(struct card *card, struct card_qp *qp);

/* cq.c */
bool cq_push(struct card *card, const struct card_completion *completion,
	     __u32 *retired, __u32 value);
void cq_arm(struct card *card, struct card_cq *cq, enum card_arming arming,
	    __u8 sequence, __u32 consumer);
bool cq_apply_arm(struct card *card, struct card_cq *cq);
void cq_recover(struct card *card, struct card_cq *cq);

/* receive.c */
struct card_reply receive_deliver(struct card *card, struct card_qp *qp,
				  const struct card_message *message);
struct card_reply receive_reserve(struct card *card, struct card_qp *qp);
struct card_reply receive_complete(struct card *card, struct card_qp *qp,
				   const struct card_message *message,
				   __u32 length, __u8 syndrome);
bool receive_flush(struct card *card, struct card_qp *qp);
bool receive_return_srq_wqe(struct card *card, struct card_qp *qp);
void srq_recover(struct card_srq *srq);

/* requester.c */
bool requester_run(struct card *card, struct card_qp *qp);
bool requester_run_locked(struct card *card, struct card_qp *qp);
void requester_end_drain(struct card *card, struct card_qp *qp);

/* responder.c */
struct card_reply responder_accept(struct card *card, struct card_port *port,
				   __u32 qpn,
				   const struct card_message *message);
struct card_reply responder_reject(struct card *card, struct card_qp *qp,
				   __u8 syndrome);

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

/* mlx.c */
__u8 mlx_unwrap(struct card *card, struct card_request *request,
		struct card_message *message);

/* multicast.c */
__u32 multicast_hash(const struct card *card, const __u8 *gid);
void multicast_deliver(struct card *card, struct card_port *port,
		       const struct card_message *message);

/* staging.c */
bool staging_put(struct card *card, struct card_qp *qp,
		 const struct card_buffer *to, __u32 skip,
		 const struct card_buffer *from);
enum card_answer staging_settle(struct card *card, struct card_qp *qp,
				bool last_chance);

#endif
