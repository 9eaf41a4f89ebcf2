// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "meeting.h"

#define ACCESS                                              \
	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | \
	 IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC)

unsigned int rank, ranks;
struct member *members;
struct ibv_pd *pd;
struct ibv_cq *cq;
struct ibv_mr *mr;

static unsigned int gid_index;
static struct board {
	atomic_uint arrivals;
	struct member members[MAX_RANKS];
} * board;

static void map_board(const char *path)
{
	const int fd = open(path, O_RDWR | O_CLOEXEC);

	require(fd >= 0 && !ftruncate(fd, sizeof(*board)));
	board = mmap(NULL, sizeof(*board), PROT_READ | PROT_WRITE, MAP_SHARED,
		     fd, 0);
	require(board != MAP_FAILED);
	close(fd);
	members = board->members;
}

static void open_device(void)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_comp_channel *channel;
	struct ibv_context *context;

	require(devices && devices[0]);
	context = ibv_open_device(devices[0]);
	require(context);
	ibv_free_device_list(devices);
	pd = ibv_alloc_pd(context);
	channel = ibv_create_comp_channel(context);
	require(pd && channel);
	cq = ibv_create_cq(context, 8 * MAX_RANKS, NULL, channel, 0);
	require(cq && !ibv_req_notify_cq(cq, 0));
	require(!ibv_query_gid(context, 1, gid_index, &members[rank].gid));
}

void *join(int argc, char **argv, size_t size)
{
	require(argc == 5);
	rank = strtoul(argv[2], NULL, 0);
	ranks = strtoul(argv[3], NULL, 0);
	gid_index = strtoul(argv[4], NULL, 0);
	require(rank < ranks && ranks <= MAX_RANKS);
	map_board(argv[1]);
	open_device();
	mr = ibv_reg_mr(pd, calloc(1, size), size, ACCESS);
	require(mr);
	members[rank].address = (uintptr_t)mr->addr;
	members[rank].rkey = mr->rkey;
	return mr->addr;
}

void wait_for_all(void)
{
	const unsigned int goal = (board->arrivals++ / ranks + 1) * ranks;

	while (board->arrivals < goal)
		usleep(200 * ranks);
}

struct ibv_qp_attr path_to(unsigned int peer)
{
	return (struct ibv_qp_attr){
		.port_num = 1,
		.qp_access_flags = ACCESS,
		.qkey = QKEY,
		.ah_attr = { .is_global = true,
			     .grh = { .dgid = members[peer].gid,
				      .sgid_index = gid_index,
				      .hop_limit = 64 },
			     .port_num = 1 },
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = members[peer].qpns[rank],
		.max_rd_atomic = 4,
		.max_dest_rd_atomic = 4,
		.min_rnr_timer = 12,
		.timeout = 19,
		.retry_cnt = 7,
	};
}

void bring_up(struct ibv_qp *qp, struct ibv_qp_attr attr)
{
	int init = IBV_QP_PORT | IBV_QP_PKEY_INDEX, rtr = 0,
	    rts = IBV_QP_SQ_PSN;
	const enum ibv_qp_type type = qp->qp_type;

	init |= type == IBV_QPT_UD ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS;
	if (type != IBV_QPT_UD)
		rtr |= IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
		       IBV_QP_RQ_PSN;
	if (type == IBV_QPT_RC || type == IBV_QPT_XRC_RECV)
		rtr |= IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
	if (type == IBV_QPT_RC || type == IBV_QPT_XRC_SEND)
		rts |= IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_TIMEOUT |
		       IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY;

	attr.qp_state = IBV_QPS_INIT;
	require(!ibv_modify_qp(qp, &attr, IBV_QP_STATE | init));
	attr.qp_state = IBV_QPS_RTR;
	require(!ibv_modify_qp(qp, &attr, IBV_QP_STATE | rtr));
	attr.qp_state = IBV_QPS_RTS;
	require(type == IBV_QPT_XRC_RECV ||
		!ibv_modify_qp(qp, &attr, IBV_QP_STATE | rts));
}

struct ibv_wc next_completion(void)
{
	struct ibv_cq *woken;
	struct ibv_wc wc;
	void *unused;
	int count;

	while (!(count = ibv_poll_cq(cq, 1, &wc))) {
		require(!ibv_get_cq_event(cq->channel, &woken, &unused));
		ibv_ack_cq_events(cq, 1);
		require(!ibv_req_notify_cq(cq, 0));
	}
	require(count == 1);
	return wc;
}
