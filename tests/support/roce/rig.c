// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <libdeflate.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "card/engine/send_queue.h"
#include "card/engine/grh.h"
#include "card/engine/receive.h"
#include "card/engine/extensions.h"
#include "card/engine/wqe.h"
#include "card/link/transport.h"
#include "card/roce/faults.h"
#include "card/roce/icrc.h"
#include "card/roce/transport.h"
#include "rig.h"

#define FIRST_QPN  0x40
#define TABLE_MASK 0xff
#define LOG_CQES   1
#define ALL_RIGHTS (2 * MFHCA_ACCESS_FLUSH_GLOBAL - 1)
#define STATE_SIZE \
	(sizeof(struct card_switch_state) + sizeof(struct card_state))

struct rig rig;

const __u8 rig_gids[2][2][CARD_GID_SIZE] = {
	{ { [10] = 0xff, 0xff, 192, 0, 2, 1 },
	  { [10] = 0xff, 0xff, 192, 0, 2, 2 } },
	{ { 0x20, 0x01, 0x0d, 0xb8, [15] = 1 },
	  { 0x20, 0x01, 0x0d, 0xb8, [15] = 2 } },
};

static struct end ends[RIG_QPS];
static unsigned int end_count;
static struct card_switch sw;
static struct roce_qp roce_qps[TABLE_MASK + 1];
static char cqes[CARD_CQE_SIZE << LOG_CQES];

/* NOLINTBEGIN(bugprone-reserved-identifier) */
__u64 __wrap_card_now(void);

__u64 __wrap_card_now(void)
{
	return rig.now += rig.tick;
}
/* NOLINTEND(bugprone-reserved-identifier) */

static struct end *end_of(const struct card_qp *qp)
{
	return &ends[qp->config.number - FIRST_QPN];
}

static struct mfhca_data_seg segment(const struct end *end, __u32 offset,
				     __u32 length)
{
	return (struct mfhca_data_seg){ mfhca_to_be32(length),
					mfhca_to_be32(end->key),
					mfhca_to_be64(offset) };
}

static __u32 count_sends(struct card *card, struct card_qp *qp)
{
	return end_of(qp)->sends_posted - qp->requester.posted;
}

/* Its data lies in two pieces, which meet at an odd place. */
static __u8 read_send(struct card *card, const struct card_qp *qp,
		      struct card_request *request)
{
	static struct mfhca_data_seg list[2];
	const struct end *end = end_of(qp);
	const struct wqe *wqe = &end->wqes[request->index % RIG_DEPTH];
	struct card_message *message = &request->message;
	const __u32 first = wqe->length / 3;

	request->signaled = wqe->signaled;
	request->fenced = wqe->fenced;
	message->opcode = wqe->opcode;
	message->solicited = false;
	message->immediate = mfhca_to_be32(request->index);
	message->address = qp->config.path;
	message->remote_qpn = qp->config.remote_qpn;
	message->remote_srq = RIG_SRQN;
	message->qkey = RIG_QKEY;
	message->rkey = end->peer->key;
	message->remote_address = wqe->remote_offset;
	message->operand = wqe->operand;
	message->feth = MFHCA_FLUSH_GLOBAL;
	list[0] = segment(end, wqe->offset, first);
	list[1] = segment(end, wqe->offset + first, wqe->length - first);
	return wqe_read_data(qp, (char *)list, (char *)(list + 2), request);
}

static __u32 count_receives(struct card *card, struct card_qp *qp)
{
	return end_of(qp)->receives_posted - qp->responder.done;
}

static const struct mfhca_data_seg *find_receive(struct card *card,
						 const struct card_qp *qp,
						 __u32 index, __u32 *segments)
{
	*segments = 1;
	return &end_of(qp)->receives[index % RIG_DEPTH];
}

static __u32 srq_link(const struct card_ring *ring, const void *wqe)
{
	return 1;
}

static void write_cqe(struct card *card, void *cqe,
		      const struct card_completion *completion, bool phase)
{
	struct end *end = end_of(completion->qp);
	__u32 *done = completion->is_send ? &end->sends_done :
					    &end->receives_done;

	assert_true(completion->wqe >= *done);
	(completion->is_send ?
		 end->sent :
		 end->received)[completion->wqe % RIG_DEPTH] = *completion;
	*done = completion->wqe + 1;
	completion->cq->doorbell_count++;
}

static void publish_cqe(void *cqe, bool phase)
{
}

static const struct card_chip chip = {
	.key_shift = CARD_KEY_TAG_BITS,
	.invalidates = true,
	.count_sends = count_sends,
	.read_send = read_send,
	.count_receives = count_receives,
	.find_receive = find_receive,
	.srq_link = srq_link,
	.write_cqe = write_cqe,
	.publish_cqe = publish_cqe,
};

static void announce(const char *line)
{
	const size_t used = strlen(rig.said);

	snprintf(rig.said + used, sizeof(rig.said) - used, "%s\n", line);
}

static void say(struct card_host *host, __u32 client, const char *line)
{
	announce(line);
}

static void wake(struct card_host *host)
{
}

static enum card_fault read_far(struct card_host *host,
				const struct card_move *moves,
				unsigned int count)
{
	for (; count--; moves++) {
		if (moves->from.bus + moves->length > RIG_FAR + rig.far_bytes)
			return CARD_SOURCE_FAULT;
		memset(moves->to.cpu, 0, moves->length);
	}
	return CARD_NO_FAULT;
}

static struct card_host host = { .id = 1,
				 .shared.cpu = RIG_BUS_ORIGIN,
				 .shared.size = RIG_FAR,
				 .transfer = read_far,
				 .wake = wake,
				 .log = say };

/* The kernel's work: a receiver may get the packets singly. */
static int send_datagram(const struct card_datagram *datagram)
{
	const int error = rig.send_error ? rig.send_error(datagram) : 0;
	struct card_datagram packet = *datagram;

	assert_in_range(datagram->length, 1, CARD_DATAGRAM_BYTES);
	assert_true(datagram->length <=
		    CARD_DATAGRAM_PACKETS * datagram->packet_size);
	for (__u32 at = 0; !error && at < datagram->length;
	     at += datagram->packet_size) {
		packet.bytes = datagram->bytes + at;
		packet.length = datagram_packet_size(datagram, at);
		packet.packet_size = packet.length;
		assert_int_equal(icrc_find_id(sw.wire, &packet, 0),
				 gid_is_ipv4(packet.source) ?
					 at / datagram->packet_size :
					 0);
		if (rig.sent)
			rig.sent(&packet);
	}
	return error;
}

static const struct card_wire wire = { .crc32 = libdeflate_crc32,
				       .send = send_datagram,
				       .announce = announce };

void rig_open(bool is_ipv6)
{
	struct card_switch_state *state =
		mmap(NULL, STATE_SIZE, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	struct card_port *port = state->cards->ports;

	assert_true(state != MAP_FAILED);
	sw = (struct card_switch){
		.state = state,
		.transports = { &link_transport, &roce_transport },
		.roce_qps = roce_qps,
		.count = 1,
		.cards = { { .state = state->cards,
			     .host = &host,
			     .chip = &chip,
			     .sw = &sw } },
	};
	rig = (struct rig){ .card = sw.cards, .now = NS_PER_SECOND };
	card_switch_use_wire(&sw, &wire);
	state->ports_per_card = 1;
	state->clients[0].debug_flags = CARD_EXPLAIN;
	state->cards->qp_mask = state->cards->cq_mask = TABLE_MASK;
	state->cards->srq_mask = state->cards->mr_mask = TABLE_MASK;
	state->cards->srqs[RIG_SRQN] =
		(struct card_srq){ .number = RIG_SRQN, .takes_xrc = true };

	port->state = MFHCA_PORT_ACTIVE;
	port->is_ethernet = true;
	port->pkeys[0] = 0xffff;
	port->gids_used = 4;
	for (int i = 0; i < 2; i++) {
		memcpy(port->gids[2 * i + 1].bytes, rig_gids[is_ipv6][i],
		       CARD_GID_SIZE);
		port->gids[2 * i + 1].version = CARD_ROCE_V2;
	}
}

void rig_close(void)
{
	while (end_count)
		free(ends[--end_count].memory);
	munmap(sw.state, STATE_SIZE);
}

static void add_memory(struct end *end, __u32 size, __u32 pd)
{
	struct card_mr *mr;

	end->size = size;
	end->memory = calloc(1, size);
	assert_non_null(end->memory);
	end->key = (end - ends + 2) << CARD_KEY_TAG_BITS;
	mr = card_mr(rig.card, end->key);
	mr->key = end->key;
	mr->pd = pd;
	mr->access = ALL_RIGHTS;
	mr->pages.bus = rig_on_bus(end->memory);
	mr->length = size;
	mr->pages.contiguous = true;
	mr->live = true;
	mr->users = MR_VALID;
}

/* The SRQ starts with no receives, which only XRC's SENDs need. */
static struct end *add_end(enum mfhca_transport transport, unsigned int log_mtu,
			   __u32 size, __u32 psn)
{
	const unsigned int index = end_count++, side = index % 2;
	const __u32 pd = transport == MFHCA_XRC ? 0 : 1 + index;
	struct card_qp *qp = card_qp(rig.card, FIRST_QPN + index);
	struct card_cq *cq = card_cq(rig.card, index);
	struct end *end = &ends[index];

	assert_true(index < RIG_QPS);
	*end = (struct end){ .qp = qp,
			     .peer = &ends[index ^ 1],
			     .due = CARD_NEVER };
	add_memory(end, size, pd);
	cq->ring = (struct card_ring){ .log_size = LOG_CQES,
				       .log_stride = 5,
				       .last = (1U << LOG_CQES) - 1,
				       .shared = rig_on_bus(cqes) };
	cq->live = true;
	qp->config = (struct card_qp_config){
		.number = FIRST_QPN + index,
		.remote_qpn = FIRST_QPN + (index ^ 1),
		.pd = pd,
		.qkey = RIG_QKEY,
		.send_cq = index,
		.receive_cq = index,
		.is_on_wire = transport != MFHCA_UD,
		.transport = transport,
		.log_mtu = log_mtu,
		.log_max_message = 30,
		.may_request = ALL_RIGHTS,
		.may_serve = ALL_RIGHTS,
		.extensions = MFHCA_EXT_ATOMIC_WRITE | MFHCA_EXT_FLUSH,
		.serves_atomic_writes = true,
		.ack_timeout = RIG_TIMEOUT,
		.retries = 7,
		.rnr_retries = 7,
		.rnr_timer = 12,
		.max_rd_atomic = 4,
		.max_dest_rd_atomic = 4,
		.path = { .port = 1,
			  .global = true,
			  .gid_index = 2 * side + 1 },
		.sq.log_size = __builtin_ctz(RIG_DEPTH),
		.rq = { .log_size = __builtin_ctz(RIG_DEPTH),
			.shared = rig_on_bus(cqes) },
	};
	memcpy(qp->config.path.dgid, wire_port(&sw)->gids[2 * !side + 1].bytes,
	       CARD_GID_SIZE);
	qp->requester.psn = qp->requester.acked_psn = qp->responder.psn = psn;
	qp->responder.srq = RIG_SRQN;
	roce_open_qp(rig.card, qp);
	qp->state = MFHCA_QP_RTS;
	set_add(&rig.card->state->live_qps, FIRST_QPN + index);
	return end;
}

struct end *rig_pair(enum mfhca_transport transport, unsigned int log_mtu,
		     __u32 size, __u32 psn)
{
	struct end *first = add_end(transport, log_mtu, size, psn);

	add_end(transport, log_mtu, size, psn);
	return first;
}

void rig_post(struct end *end, struct wqe wqe)
{
	assert_true(end->sends_posted - end->qp->requester.retired < RIG_DEPTH);
	end->wqes[end->sends_posted++ % RIG_DEPTH] = wqe;
	send_queue_ring(rig.card, end->qp);
}

void rig_receive(struct end *end, __u32 offset, __u32 length)
{
	assert_true(end->receives_posted - end->receives_done < RIG_DEPTH);
	end->receives[end->receives_posted++ % RIG_DEPTH] =
		segment(end, offset, length);
}

/* As the firmware does. */
static void serve(struct end *end)
{
	struct card_qp *qp = end->qp;
	__u64 due;

	set_remove(&rig.card->state->pending_qps, qp->config.number);
	assert_true(send_queue_run(rig.card, qp));
	assert_true(receive_flush(rig.card, qp));
	due = qp->config.is_on_wire ? roce_serve_qp(rig.card, qp) : CARD_NEVER;
	end->due = qp->requester.deadline && qp->requester.deadline < due ?
			   qp->requester.deadline :
			   due;
}

__u64 rig_next_timer(void)
{
	__u64 next = roce_release_held(&sw);

	for (struct end *end = ends; end < ends + end_count; end++) {
		while (set_has(&rig.card->state->pending_qps,
			       end->qp->config.number))
			serve(end);
		next = end->due < next ? end->due : next;
	}
	return next;
}

void rig_run_until(__u64 time)
{
	for (__u64 next; (next = rig_next_timer()) <= time;) {
		assert_true(next > rig.now);
		rig.now = next;
		for (struct end *end = ends; end < ends + end_count; end++)
			if (end->due <= rig.now)
				serve(end);
	}
	rig.now = time;
}

__u64 rig_counter(enum roce_counter counter)
{
	return sw.state->roce.counters[counter];
}

struct card_datagram rig_datagram_for(const struct end *end)
{
	struct card_datagram datagram = { .source_port = 49152 };

	memcpy(datagram.source, end->qp->config.path.dgid, CARD_GID_SIZE);
	memcpy(datagram.destination, end->peer->qp->config.path.dgid,
	       CARD_GID_SIZE);
	return datagram;
}

void rig_seal_and_deliver(const struct card_datagram *datagram)
{
	icrc_seal(&wire, datagram);
	card_receive(&sw, datagram, 1);
}
