// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * What comes from the wire, between posts and timers. Most packets get their
 * right ICRC, or none would pass it. Each end's memory is an allocation of its
 * own, so the sanitizer sees any access beyond a key.
 */
#include <errno.h>
#include <stdlib.h>

#include "fuzz.h"
#include "roce/rig.h"

#define LOG_MTU 8
#define SIZE	4096
#define PSN	(MFHCA_NUMBER_MASK - 1)

enum kind {
	PACKETS,
	POST,
	RECEIVE,
	WAIT,
	KINDS
};

struct packets_step {
	__u16 packet_size; /* or zero, for one packet */
	bool is_unsealed : 1, is_from_stranger : 1, finds_socket_full : 1;
};

struct post_step {
	__u8 opcode;
	__u16 length;
};

static const enum mfhca_transport transports[] = { MFHCA_RC, MFHCA_UC, MFHCA_UD,
						   MFHCA_XRC };
static const __u8 opcodes[] = { MFHCA_WQE_SEND,	       MFHCA_WQE_SEND_IMM,
				MFHCA_WQE_WRITE,       MFHCA_WQE_WRITE_IMM,
				MFHCA_WQE_READ,	       MFHCA_WQE_FETCH_ADD,
				MFHCA_WQE_COMPARE_SWAP };

static struct end *victim, *bystander;
static bool socket_is_full;

static void check_sent(const struct card_datagram *datagram)
{
	struct roce_packet packet;

	assert_true(packet_parse(&packet, datagram->bytes, datagram->length));
	assert_int_equal(packet.qpn, victim->qp->config.remote_qpn);
}

static int refuse_if_full(const struct card_datagram *datagram)
{
	return socket_is_full ? EAGAIN : 0;
}

void target_begin(uint8_t variant)
{
	rig_open(variant / COUNT(transports) % 2);
	rig.sent = check_sent;
	rig.send_error = refuse_if_full;
	victim = rig_pair(transports[variant % COUNT(transports)], LOG_MTU,
			  SIZE, PSN);
	victim->peer->qp->state = MFHCA_QP_RESET;
	/* Its peer has another address than the victim's. */
	bystander = rig_pair(MFHCA_RC, LOG_MTU, SIZE, PSN)->peer;
	bystander->peer->qp->state = MFHCA_QP_RESET;
}

static __u64 count_drops(void)
{
	__u64 drops = 0;

	for (int i = ROCE_FIRST_DROP; i < ROCE_COUNTERS; i++)
		drops += rig_counter(i);
	return drops;
}

static bool deliver(struct bytes bytes)
{
	struct card_datagram datagram = rig_datagram_for(victim);
	const __u32 shortest = sizeof(struct mfhca_bth) + MFHCA_ICRC_SIZE;
	const __u64 drops = count_drops();
	struct packets_step step;
	__u32 last;

	TAKE(&bytes, step);
	datagram.bytes = exact_copy(bytes, 0);
	datagram.length = bytes.size;
	datagram.packet_size = step.packet_size ?: bytes.size;
	datagram.source[15] += 2 * step.is_from_stranger;
	last = bytes.size ? (bytes.size - 1) % datagram.packet_size + 1 : 0;
	socket_is_full = step.finds_socket_full;
	if (step.is_unsealed || last < shortest ||
	    (last | datagram.packet_size) % 4)
		card_receive(rig.card->sw, &datagram, 1);
	else
		rig_seal_and_deliver(&datagram);
	socket_is_full = false;
	free(datagram.bytes);
	return count_drops() == drops && victim->qp->state == MFHCA_QP_RTS;
}

static bool post(struct bytes bytes)
{
	struct post_step step;

	TAKE(&bytes, step);
	if (victim->sends_posted == RIG_DEPTH || !victim->qp->config.is_on_wire)
		return false;
	rig_post(victim,
		 (struct wqe){ .opcode = opcodes[step.opcode % COUNT(opcodes)],
			       .signaled = true,
			       .length = step.length });
	return true;
}

static bool post_receive(struct bytes bytes)
{
	__u16 length;

	TAKE(&bytes, length);
	if (victim->receives_posted == RIG_DEPTH)
		return false;
	rig_receive(victim, 0, length);
	return true;
}

static bool let_time_pass(struct bytes bytes)
{
	__u8 log_time;

	TAKE(&bytes, log_time);
	rig_run_until(rig.now + (1ULL << log_time % 31));
	return true;
}

bool target_step(uint8_t kind, struct bytes bytes)
{
	static bool (*const steps[KINDS])(struct bytes) = {
		[PACKETS] = deliver,
		[POST] = post,
		[RECEIVE] = post_receive,
		[WAIT] = let_time_pass,
	};

	return steps[kind % KINDS](bytes);
}

void target_end(void)
{
	static const char zeros[SIZE];

	assert_memory_equal(bystander->memory, zeros, SIZE);
	assert_int_equal(bystander->qp->state, MFHCA_QP_RTS);
	assert_true(victim->sends_done <= victim->sends_posted);
	assert_true(victim->receives_done <= victim->receives_posted);
	rig_close();
}

/* The middle packets share a datagram. */
static void seed_message(struct roce_packet packet, __u32 count)
{
	static char payload[1 << LOG_MTU], bytes[ROCE_LARGEST_PACKET];
	const __u8 last_opcode = packet.opcode;

	memset(payload, 'x', sizeof(payload));
	packet.payload = payload;
	for (__u32 i = 0; i < count; i++) {
		packet.is_first = !i;
		packet.is_last = i == count - 1;
		packet.opcode = packet.is_last || packet.is_response ?
					last_opcode :
				is_send(last_opcode) ? MFHCA_WQE_SEND :
						       MFHCA_WQE_WRITE;
		packet.psn = psn_add(PSN, i);
		packet_write(bytes, &packet);
		if (i < 2 || packet.is_last)
			SEED_STEP(PACKETS, (struct packets_step){
						   .packet_size = packet_size(
							   &packet) });
		seed_more(bytes, packet_size(&packet));
	}
}

static bool can_carry(enum mfhca_transport transport, __u8 opcode)
{
	if (transport == MFHCA_XRC)
		return !takes_receive(opcode);
	if (transport == MFHCA_UD)
		return is_send(opcode);
	return transport == MFHCA_RC || !expects_response(opcode);
}

/* The victim as the responder, and then as the requester. */
static void seed_request(uint8_t variant, size_t operation, __u32 count)
{
	const __u8 opcode = opcodes[operation];
	const __u32 length = is_atomic(opcode) ? sizeof(__u64) :
						 count << LOG_MTU;
	struct roce_packet packet;

	target_begin(variant);
	packet = (struct roce_packet){
		.transport = victim->qp->config.transport,
		.opcode = opcode,
		.wants_ack = true,
		.pkey = 0xffff,
		.qpn = victim->qp->config.number,
		.qkey = RIG_QKEY,
		.srqn = RIG_SRQN,
		.rkey = victim->key,
		.total_length = length,
		.length = expects_response(opcode) ? 0 : 1 << LOG_MTU,
	};
	target_end();
	if (!can_carry(packet.transport, opcode) ||
	    (count > 1 && (is_atomic(opcode) || packet.transport == MFHCA_UD)))
		return;

	seed_begin(variant);
	SEED_STEP(RECEIVE, (__u16){ SIZE });
	seed_message(packet, expects_response(opcode) ? 1 : count);
	if (!is_reliable(packet.transport))
		return;
	SEED_STEP(POST, (struct post_step){ operation, length });
	SEED_STEP(WAIT, (__u8){ 20 });
	packet.is_response = true;
	packet.opcode = is_atomic(opcode)	 ? MFHCA_WQE_FETCH_ADD :
			opcode == MFHCA_WQE_READ ? opcode :
						   ROCE_ACKNOWLEDGE;
	packet.length = opcode == MFHCA_WQE_READ ? 1 << LOG_MTU : 0;
	seed_message(packet, opcode == MFHCA_WQE_READ ? count : 1);
}

void target_set_up(void)
{
	for (size_t variant = 0; variant < 2 * COUNT(transports); variant++)
		for (size_t operation = 0; operation < COUNT(opcodes);
		     operation++) {
			seed_request(variant, operation, 1);
			seed_request(variant, operation, 5);
		}
}
