// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* RDMA WRITE between two processes whose buffers are shared memfd mappings. */
#include "endpoint.h"

static struct peer peer;
static struct endpoint end;
static struct ibv_sge source;
static struct ibv_send_wr request = {
	.sg_list = &source,
	.num_sge = 1,
	.opcode = IBV_WR_RDMA_WRITE,
	.send_flags = IBV_SEND_SIGNALED,
};

/* The peer writes at the buffer's start, and we send from a later page. */
static void connect_peers(size_t size)
{
	size_t gap = size + getpagesize() - size % getpagesize();
	uint64_t address[3];

	peer = split();
	end = open_endpoint(open_domain(), map_buffer(gap + size, true),
			    gap + size);
	address[0] = end.qp->qp_num;
	address[1] = end.mr->rkey;
	address[2] = (uintptr_t)end.mr->addr;
	source = (struct ibv_sge){ address[2] + gap, size, end.mr->lkey };
	exchange(&peer, address, sizeof(address));
	connect_qp(end.qp, address[0]);
	request.wr.rdma.rkey = address[1];
	request.wr.rdma.remote_addr = address[2];
	exchange(&peer, address, sizeof(address));
}

static void write_value(uint64_t value)
{
	struct ibv_send_wr *bad;

	*(uint64_t *)(uintptr_t)source.addr = value;
	require(!ibv_post_send(end.qp, &request, &bad));
	await_completions(end.cq, 1);
}

/* Prints messages per second. */
static void stream(size_t size, unsigned long count)
{
	double start;

	connect_peers(size);
	start = now();
	for (unsigned long i = 1; i <= count && !peer.is_child; i++)
		write_value(i);
	if (!peer.is_child)
		printf("%.1f\n", count / (now() - start));
	exchange(&peer, &start, sizeof(start));
	require(!peer.is_child || *(uint64_t *)end.mr->addr == count);
	exchange(&peer, &start, sizeof(start));
}

static void bounce(size_t size, unsigned long count)
{
	connect_peers(size);
	ping_pong(&peer, end.mr->addr, write_value, count);
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "stream", stream },
		{ "ping-pong", bounce },
		{},
	};

	return run_mode(modes, argc, argv);
}
