// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Gives each process's packets a socket of their own, so that its polls can
 * take them, and so that it holds up nobody else's if it stops. A program that
 * the kernel runs on each packet picks the socket by the BTH's QP number. What
 * it does not know goes to the main socket.
 *
 * A response lane gets every kind of response: an ACK that overtook a READ's
 * response would make that seem lost.
 */
#include <linux/filter.h>
#include <string.h>
#include <mfhca/hw/regs.h>

#include "internal.h"

/* Some of the table is kept for addresses that come later. */
#define MOST_LANES     48
#define BTH_QPN_OFFSET 4
/* RC's opcodes, from the first packet of a READ's to an atomic's. */
#define FIRST_RESPONSE 0x0d
#define LAST_RESPONSE  0x12
/* After a limit has been met, no QP is steered for so long. */
#define PAUSE_NS 1000000000

static bool is_current(const struct wire_socket *lane)
{
	const struct bus_identity *identity =
		&wire.header->processes[lane->client].identity;

	return lane->client && identity->pid && identity->token == lane->token;
}

/* Leaves the QP's number in A, and in X whether the packet is a response. */
static const struct sock_filter prologue[] = {
	BPF_STMT(BPF_LDX | BPF_IMM, false),
	BPF_STMT(BPF_LD | BPF_B | BPF_ABS, 0),
	BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, FIRST_RESPONSE, 0, 2),
	BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, LAST_RESPONSE, 1, 0),
	BPF_STMT(BPF_LDX | BPF_IMM, true),
	BPF_STMT(BPF_LD | BPF_W | BPF_ABS, BTH_QPN_OFFSET),
	BPF_STMT(BPF_ALU | BPF_AND | BPF_K, MFHCA_NUMBER_MASK),
};

#define PROLOGUE_LENGTH (sizeof(prologue) / sizeof(*prologue))
#define LONGEST_RANGE	6

static void emit(struct sock_fprog *program, struct sock_filter instruction)
{
	program->filter[program->len++] = instruction;
}

#define STATEMENT(...) emit(program, (struct sock_filter)BPF_STMT(__VA_ARGS__))
#define JUMP(...)      emit(program, (struct sock_filter)BPF_JUMP(__VA_ARGS__))

static void add_range(struct sock_fprog *program, __u32 first, __u32 last,
		      unsigned int lane)
{
	const unsigned int response_lane = shared_socket(lane)->response_lane;
	const __u8 body = response_lane ? 4 : 1;

	JUMP(BPF_JMP | BPF_JGE | BPF_K, first, 0, 1 + body);
	JUMP(BPF_JMP | BPF_JGT | BPF_K, last, body, 0);
	if (response_lane) {
		STATEMENT(BPF_MISC | BPF_TXA, 0);
		JUMP(BPF_JMP | BPF_JEQ | BPF_K, true, 0, 1);
		STATEMENT(BPF_RET | BPF_K,
			  wire.sockets[response_lane - 1].place);
	}
	STATEMENT(BPF_RET | BPF_K, wire.sockets[lane].place);
}

/* The kernel charges for a long program, so neighbours share a range. */
static bool attach(const struct wire_socket *main)
{
	struct sock_filter
		code[PROLOGUE_LENGTH + LONGEST_RANGE * STEERED_QPS + 1];
	struct sock_fprog program = { PROLOGUE_LENGTH, code };
	const struct wire_steering *at = main->steered;
	const struct wire_steering *end = at + main->steered_count;

	memcpy(code, prologue, sizeof(prologue));
	for (; at < end; at++) {
		const __u32 first = at->qpn;

		while (at + 1 < end && at[1].lane == at->lane &&
		       at[1].qpn == at->qpn + 1)
			at++;
		add_range(&program, first, at->qpn, at->lane);
	}
	emit(&program, (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, 0));
	return !setsockopt(main->fd, SOL_SOCKET, SO_ATTACH_REUSEPORT_CBPF,
			   &program, sizeof(program));
}

static void forget_stale(struct wire_socket *main)
{
	unsigned int kept = 0;

	for (unsigned int i = 0; i < main->steered_count; i++) {
		const struct wire_steering *entry = &main->steered[i];
		const struct wire_socket *lane = &wire.sockets[entry->lane];

		if (is_current(lane) &&
		    card_sole_client(wire.sw, entry->qpn) == lane->client)
			main->steered[kept++] = *entry;
	}
	main->steered_count = kept;
}

/*
 * The last owner may have died while it read the lane. The process that has its
 * number now must not go on polling the lane.
 */
static void hand_over(unsigned int index, unsigned int client)
{
	struct wire_socket *lane = &wire.sockets[index];

	wire.header->processes[lane->client].lanes &= ~(1ULL << index);
	shared_socket(index)->reader = 0;
	shared_socket(index)->response_lane = 0;
	lane->client = client;
	lane->token = wire.header->processes[client].identity.token;
	lane->stay_until = 0;
	lane->stay_for = 0;
}

static unsigned int count_lanes(void)
{
	unsigned int lanes = 0;

	for (unsigned int i = 0; i < BUS_SOCKETS; i++)
		lanes += shared_socket(i)->cookie && wire.sockets[i].place;
	return lanes;
}

static int find_lane(unsigned int main, unsigned int client)
{
	int index = -1;

	for (unsigned int i = 0; i < BUS_SOCKETS; i++) {
		const struct wire_socket *socket = &wire.sockets[i];

		if (!shared_socket(i)->cookie || !socket->place ||
		    is_response_lane(i))
			continue;
		if (socket->main == main && !is_current(socket))
			index = i;
		else if (socket->main == main && socket->client == client)
			return i;
	}
	if (index < 0 && count_lanes() < MOST_LANES)
		index = socket_open_lane(main);
	if (index < 0)
		return -1;
	hand_over(index, client);
	if (wire.sockets[index].response_lane)
		hand_over(wire.sockets[index].response_lane - 1, client);
	return index;
}

/* Where the QP is, or belongs, in the sorted list. */
static struct wire_steering *entry_for(struct wire_socket *main, __u32 qpn)
{
	struct wire_steering *entry = main->steered;

	while (entry < main->steered + main->steered_count && entry->qpn < qpn)
		entry++;
	return entry;
}

int lane_for(unsigned int main, __u32 qpn)
{
	const unsigned int client = card_sole_client(wire.sw, qpn);
	struct wire_socket *socket = &wire.sockets[main];
	const struct wire_steering *entry;
	int lane = -1;

	if (!client || !wire.header->processes[client].identity.pid ||
	    card_now() < socket->paused_until)
		return -1;
	forget_stale(socket);
	entry = entry_for(socket, qpn);
	if (entry < socket->steered + socket->steered_count &&
	    entry->qpn == qpn)
		return -1;
	if (socket->steered_count < STEERED_QPS)
		lane = find_lane(main, client);
	if (lane < 0)
		socket->paused_until = card_now() + PAUSE_NS;
	return lane;
}

void steer(unsigned int lane, __u32 qpn)
{
	struct wire_socket *main = &wire.sockets[wire.sockets[lane].main];
	struct wire_steering *entry = entry_for(main, qpn);
	const size_t rest = (main->steered + main->steered_count++ - entry) *
			    sizeof(*entry);

	memmove(entry + 1, entry, rest);
	*entry = (struct wire_steering){ qpn, lane };
	if (attach(main))
		return;
	memmove(entry, entry + 1, rest);
	main->steered_count--;
	main->paused_until = card_now() + PAUSE_NS;
}

/* Half of the lanes are left for processes that have none. */
static bool open_response_lane(unsigned int lane)
{
	const int index = count_lanes() < MOST_LANES / 2 ?
				  socket_open_lane(wire.sockets[lane].main) :
				  -1;

	if (index < 0)
		return false;
	hand_over(index, wire.sockets[lane].client);
	shared_socket(index)->lead = lane;
	wire.sockets[lane].response_lane = index + 1;
	return true;
}

void steer_responses_apart(unsigned int lane)
{
	struct wire_socket *socket = &wire.sockets[lane];
	struct bus_socket *shared = shared_socket(lane);

	if (is_response_lane(lane) || shared->response_lane ||
	    (!socket->response_lane && !open_response_lane(lane)))
		return;
	shared->response_lane = socket->response_lane;
	if (!attach(&wire.sockets[socket->main]))
		shared->response_lane = 0;
}
