// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Gives each process's packets a socket of their own, so that its polls can
 * take them, and so that it holds up nobody else's if it stops. A program that
 * the kernel runs on each packet picks the socket by the BTH's QP number. What
 * it does not know goes to the main socket.
 */
#include <linux/filter.h>
#include <string.h>
#include <mfhca/hw/regs.h>

#include "internal.h"

/* Some of the table is kept for addresses that come later. */
#define MOST_LANES     48
#define BTH_QPN_OFFSET 4
/* After a limit has been met, no QP is steered for so long. */
#define PAUSE_NS 1000000000

static bool is_current(const struct wire_socket *lane)
{
	const struct bus_identity *identity =
		&wire.header->processes[lane->client].identity;

	return lane->client && identity->pid && identity->token == lane->token;
}

/* The kernel charges for a long program, so neighbours share a range. */
static bool attach(const struct wire_socket *main)
{
	struct sock_filter code[3 + 3 * STEERED_QPS] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, BTH_QPN_OFFSET),
		BPF_STMT(BPF_ALU | BPF_AND | BPF_K, MFHCA_NUMBER_MASK),
	};
	struct sock_fprog program = { 2, code };
	const struct wire_steering *at = main->steered;
	const struct wire_steering *end = at + main->steered_count;

	for (; at < end; at++) {
		const __u32 first = at->qpn;

		while (at + 1 < end && at[1].lane == at->lane &&
		       at[1].qpn == at->qpn + 1)
			at++;
		code[program.len++] = (struct sock_filter)BPF_JUMP(
			BPF_JMP | BPF_JGE | BPF_K, first, 0, 2);
		code[program.len++] = (struct sock_filter)BPF_JUMP(
			BPF_JMP | BPF_JGT | BPF_K, at->qpn, 1, 0);
		code[program.len++] = (struct sock_filter)BPF_STMT(
			BPF_RET | BPF_K, wire.sockets[at->lane].place);
	}
	code[program.len++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, 0);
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
	lane->client = client;
	lane->token = wire.header->processes[client].identity.token;
	lane->stay_until = 0;
	lane->stay_for = 0;
}

static int find_lane(unsigned int main, unsigned int client)
{
	unsigned int lanes = 0;
	int index = -1;

	for (unsigned int i = 0; i < BUS_SOCKETS; i++) {
		const struct wire_socket *socket = &wire.sockets[i];

		if (!shared_socket(i)->cookie || !socket->place)
			continue;
		lanes++;
		if (socket->main == main && !is_current(socket))
			index = i;
		else if (socket->main == main && socket->client == client)
			return i;
	}
	if (index < 0 && lanes < MOST_LANES)
		index = socket_open_lane(main);
	if (index < 0)
		return -1;
	hand_over(index, client);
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
