// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Each rank posts a WRITE, a READ, an atomic and a SEND to every other, all at
 * once, and checks each word that it gets.
 */
#include <stddef.h>

#include "meeting.h"

#define WORDS	 25000
#define ROUNDS	 3
#define REQUESTS 4

/* What a rank keeps for one peer. */
struct slot {
	uint32_t out[WORDS], written[WORDS], read[WORDS], received[WORDS];
	uint64_t counter, fetched;
};

static struct slot *slots;
static struct ibv_qp *qps[MAX_RANKS];

#define for_each_peer(peer)                                        \
	for (unsigned int peer = (rank + 1) % ranks; peer != rank; \
	     peer = (peer + 1) % ranks)

static uint32_t value(unsigned int from, unsigned int to, unsigned int round,
		      unsigned int index)
{
	return ((index * ROUNDS + round) * ranks + from) * ranks + to;
}

static void connect_all(void)
{
	struct ibv_qp_init_attr init = {
		.qp_type = IBV_QPT_RC,
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { REQUESTS, 1, 1, 1, 0 },
		.sq_sig_all = true,
	};

	for_each_peer(peer) {
		qps[peer] = ibv_create_qp(pd, &init);
		require(qps[peer]);
		members[rank].qpns[peer] = qps[peer]->qp_num;
	}
	wait_for_all();
	for_each_peer(peer)
		bring_up(qps[peer], path_to(peer));
}

static void prepare(unsigned int peer, unsigned int round)
{
	struct slot *slot = &slots[peer];
	struct ibv_sge sge = { (uintptr_t)slot->received,
			       sizeof(slot->received), mr->lkey };
	struct ibv_recv_wr wr = { .sg_list = &sge, .num_sge = 1 }, *bad;

	for (unsigned int i = 0; i < WORDS; i++)
		slot->out[i] = value(rank, peer, round, i);
	require(!ibv_post_recv(qps[peer], &wr, &bad));
}

/* @offset is in the peer's slot for this rank. */
static void post(unsigned int peer, enum ibv_wr_opcode opcode, void *local,
		 size_t offset)
{
	const uint64_t remote =
		members[peer].address + rank * sizeof(*slots) + offset;
	struct ibv_sge sge = { (uintptr_t)local, sizeof(slots->out), mr->lkey };
	struct ibv_send_wr *bad, wr = {
		.opcode = opcode,
		.sg_list = &sge,
		.num_sge = 1,
		.wr.rdma = { remote, members[peer].rkey },
	};

	if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		sge.length = sizeof(slots->counter);
		wr.wr.atomic.compare_add = 1;
		wr.wr.atomic.rkey = members[peer].rkey;
	}
	require(!ibv_post_send(qps[peer], &wr, &bad));
}

/* The SEND is last, so its arrival vouches for the others. */
static void post_all(unsigned int peer)
{
	struct slot *slot = &slots[peer];

	post(peer, IBV_WR_RDMA_WRITE, slot->out,
	     offsetof(struct slot, written));
	post(peer, IBV_WR_RDMA_READ, slot->read, offsetof(struct slot, out));
	post(peer, IBV_WR_ATOMIC_FETCH_AND_ADD, &slot->fetched,
	     offsetof(struct slot, counter));
	post(peer, IBV_WR_SEND, slot->out, 0);
}

static void check(unsigned int peer, unsigned int round)
{
	const struct slot *slot = &slots[peer];

	require(slot->fetched == round && slot->counter == round + 1);
	for (unsigned int i = 0; i < WORDS; i++) {
		const uint32_t expected = value(peer, rank, round, i);

		require(slot->written[i] == expected);
		require(slot->read[i] == expected);
		require(slot->received[i] == expected);
	}
}

int main(int argc, char **argv)
{
	slots = join(argc, argv, MAX_RANKS * sizeof(*slots));
	connect_all();
	for (unsigned int round = 0; round < ROUNDS; round++) {
		for_each_peer(peer)
			prepare(peer, round);
		wait_for_all();
		for_each_peer(peer)
			post_all(peer);
		for (unsigned int i = 0; i < (ranks - 1) * (REQUESTS + 1); i++)
			require(next_completion().status == IBV_WC_SUCCESS);
		for_each_peer(peer)
			check(peer, round);
		wait_for_all();
	}
	printf("rank %u has checked %zu bytes\n", rank,
	       3 * sizeof(slots->out) * (ranks - 1) * ROUNDS);
	return 0;
}
