// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Signalled SENDs to another process, for callgrind to count. In embedded mode
 * a post returns with both CQEs written. Each call of counted_sends() makes
 * DEPTH posts.
 */
#include <sys/wait.h>

#include "endpoint.h"

static __attribute__((noinline, used)) void counted_sends(
	struct ibv_qp *qp, struct ibv_send_wr *wr)
{
	struct ibv_send_wr *bad;

	for (int i = 0; i < DEPTH; i++)
		require(!ibv_post_send(qp, wr, &bad));
}

static void send_rounds(size_t size, unsigned long count, bool is_shareable)
{
	const struct peer peer = split();
	struct ibv_pd *pd = open_domain();
	const struct endpoint end =
		open_endpoint(pd, map_buffer(size, is_shareable), size);
	struct ibv_sge sge = { (uintptr_t)end.mr->addr, size, end.mr->lkey };
	struct ibv_send_wr wr = {
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = IBV_WR_SEND,
		.send_flags = IBV_SEND_SIGNALED,
	};
	uint32_t qpn = end.qp->qp_num;

	exchange(&peer, &qpn, sizeof(qpn));
	connect_qp(end.qp, qpn);
	while (count--) {
		for (int i = 0; peer.is_child && i < DEPTH; i++)
			post_receive(&end, size);
		exchange(&peer, &qpn, sizeof(qpn));
		if (!peer.is_child)
			counted_sends(end.qp, &wr);
		exchange(&peer, &qpn, sizeof(qpn));
		await_completions(end.cq, DEPTH);
	}
	if (!peer.is_child)
		wait(NULL);
}

static void to_shareable(size_t size, unsigned long count)
{
	send_rounds(size, count, true);
}

static void to_private(size_t size, unsigned long count)
{
	send_rounds(size, count, false);
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "shareable", to_shareable },
		{ "private", to_private },
		{},
	};

	return run_mode(modes, argc, argv);
}
