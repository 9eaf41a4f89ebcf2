// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "raw.h"

static int execute(const struct user *user, __u32 number, const void *request,
		   size_t size, void *response, size_t response_size)
{
	struct {
		struct ib_uverbs_cmd_hdr header;
		__u64 body[32];
	} message = { { number, (sizeof(message.header) + size) / 4,
			response_size / 4 },
		      {} };

	memcpy(message.body, request, size);
	if (response)
		message.body[0] = (uintptr_t)response;
	return write(user->fd, &message, sizeof(message.header) + size) < 0 ?
		       errno :
		       0;
}

#define ASK(user, name, request, response)                                   \
	execute(user, IB_USER_VERBS_CMD_##name, &(request), sizeof(request), \
		&(response), sizeof(response))
#define TELL(user, name, request)                                            \
	execute(user, IB_USER_VERBS_CMD_##name, &(request), sizeof(request), \
		NULL, 0)

void *new_pages(size_t count)
{
	void *pages = mmap(NULL, count * PAGE, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	EXPECT(pages == MAP_FAILED, false);
	return pages;
}

long pinned(void)
{
	FILE *status = fopen("/proc/self/status", "r");
	char line[256] = "";

	EXPECT(!status, false);
	while (strncmp(line, "VmPin:", 6) != 0)
		EXPECT(!fgets(line, sizeof(line), status), false);
	fclose(status);
	return strtol(line + 6, NULL, 10) * 1024 / PAGE;
}

struct user open_user(void)
{
	struct user user = { .fd = open("/dev/infiniband/uverbs0", O_RDWR) };
	__u64 nothing = 0;
	struct {
		__u32 async_fd, vectors;
		union {
			struct mthca_alloc_ucontext_resp mthca;
			struct mlx4_ib_alloc_ucontext_resp mlx4;
		};
	} context;
	struct ib_uverbs_query_device_resp device;
	struct {
		__u32 handle;
		struct mthca_alloc_pd_resp driver;
	} pd;

	EXPECT(ASK(&user, GET_CONTEXT, nothing, context), 0);
	EXPECT(ASK(&user, ALLOC_PD, nothing, pd), 0);
	EXPECT(ASK(&user, QUERY_DEVICE, nothing, device), 0);
	user.chip = device.vendor_part_id;
	user.cqe_size = is_connectx(&user) ? context.mlx4.cqe_size :
					     sizeof(struct ih_cqe);
	user.async_fd = context.async_fd;
	user.records = context.mthca.uarc_size / sizeof(struct arbel_record);
	user.pd = pd.handle;
	user.pdn = pd.driver.pdn;
	return user;
}

int try_register(const struct user *user, struct region *region, size_t size)
{
	struct ib_uverbs_reg_mr request = {
		.start = (uintptr_t)region->memory,
		.length = size,
		.pd_handle = user->pd,
		.access_flags = IBV_ACCESS_LOCAL_WRITE,
	};
	struct ib_uverbs_reg_mr_resp response = {};
	int err = ASK(user, REG_MR, request, response);

	region->handle = response.mr_handle;
	region->key = response.lkey;
	return err;
}

struct region new_ring(const struct user *user)
{
	struct region region = { .memory = new_pages(RING_PAGES) };

	if (!is_connectx(user))
		EXPECT(try_register(user, &region, RING_PAGES * PAGE), 0);
	return region;
}

int deregister(const struct user *user, const struct region *region)
{
	return TELL(user, DEREG_MR, region->handle);
}

/* The driver's part follows the core's, which ends in an empty array. */
#define CREATE_AS(name, core, driver, response)                            \
	({                                                                 \
		char request[sizeof(core) + sizeof(driver)];               \
		memcpy(mempcpy(request, &(core), sizeof(core)), &(driver), \
		       sizeof(driver));                                    \
		execute(user, IB_USER_VERBS_CMD_CREATE_##name, request,    \
			sizeof(request) - missing, &(response),            \
			sizeof(response));                                 \
	})

#define CREATE(name, core, mthca, mlx4, response)                    \
	(is_connectx(user) ? CREATE_AS(name, core, mlx4, response) : \
			     CREATE_AS(name, core, mthca, response))

#define ADDRESSES(queue)                             \
	.buf_addr = (uintptr_t)(queue)->ring.memory, \
	.db_addr = (uintptr_t)record_at((queue)->records[0])

static int create_cq(const struct user *user, struct queue *cq, size_t missing)
{
	struct ib_uverbs_create_cq core = { .cqe = CQ_MASK,
					    .comp_channel = -1 };
	struct mlx4_ib_create_cq mlx4 = { ADDRESSES(cq) };
	struct mthca_create_cq mthca = {
		.lkey = cq->ring.key,
		.pdn = cq->pdn,
		.arm_db_page = (uintptr_t)cq->records[0].page,
		.arm_db_index = cq->records[0].index,
		.set_db_page = (uintptr_t)cq->records[1].page,
		.set_db_index = cq->records[1].index,
	};
	struct {
		__u32 handle, cqe;
		struct mthca_create_cq_resp driver;
	} response = {};
	int err = CREATE(CQ, core, mthca, mlx4, response);

	cq->handle = response.handle;
	cq->number = response.driver.cqn;
	return err;
}

static int create_srq(const struct user *user, struct queue *srq,
		      size_t missing)
{
	struct ib_uverbs_create_srq core = { .pd_handle = user->pd,
					     .max_wr = 1,
					     .max_sge = 1 };
	struct mlx4_ib_create_srq mlx4 = { ADDRESSES(srq) };
	struct mthca_create_srq mthca = {
		.lkey = srq->ring.key,
		.db_page = (uintptr_t)srq->records[0].page,
		.db_index = srq->records[0].index,
	};
	struct {
		__u32 handle, sizes[3];
		struct mthca_create_srq_resp driver;
	} response = {};
	int err = CREATE(SRQ, core, mthca, mlx4, response);

	srq->handle = response.handle;
	srq->number = response.driver.srqn;
	return err;
}

static int create_qp(const struct user *user, struct queue *qp, size_t missing)
{
	struct ib_uverbs_create_qp core = {
		.pd_handle = user->pd,
		.send_cq_handle = qp->cq,
		.recv_cq_handle = qp->cq,
		.max_send_wr = QP_REQUESTS,
		.max_send_sge = 1,
		.qp_type = IBV_QPT_RC,
	};
	struct mlx4_ib_create_qp mlx4 = { ADDRESSES(qp),
					  .log_sq_bb_count = mfhca_ceil_log2(
						  qp->sq.entries),
					  .log_sq_stride = qp->sq.shift };
	struct mthca_create_qp mthca = {
		.lkey = qp->ring.key,
		.sq_db_page = (uintptr_t)qp->records[0].page,
		.sq_db_index = qp->records[0].index,
		.rq_db_page = (uintptr_t)qp->records[1].page,
		.rq_db_index = qp->records[1].index,
	};
	struct ib_uverbs_create_qp_resp response = {};
	int err = CREATE(QP, core, mthca, mlx4, response);

	qp->handle = response.qp_handle;
	qp->number = response.qpn;
	return err;
}

int create_cut_short(const struct user *user, struct queue *queue,
		     size_t missing)
{
	if (queue->kind == CQ)
		return create_cq(user, queue, missing);
	if (queue->kind == SRQ)
		return create_srq(user, queue, missing);
	return create_qp(user, queue, missing);
}

int create(const struct user *user, struct queue *queue)
{
	return create_cut_short(user, queue, 0);
}

int destroy(const struct user *user, const struct queue *queue)
{
	static const __u32 commands[KINDS] = {
		[CQ] = IB_USER_VERBS_CMD_DESTROY_CQ,
		[SRQ] = IB_USER_VERBS_CMD_DESTROY_SRQ,
		[QP] = IB_USER_VERBS_CMD_DESTROY_QP,
	};
	/* The three have the same request, and the CQ the longest response. */
	struct ib_uverbs_destroy_cq request = { .cq_handle = queue->handle };
	struct ib_uverbs_destroy_cq_resp response;

	return execute(user, commands[queue->kind], &request, sizeof(request),
		       &response, sizeof(response));
}

int resize(const struct user *user, const struct queue *cq, struct region ring)
{
	struct {
		__u64 response;
		__u32 handle, cqe;
		union {
			struct mthca_resize_cq mthca;
			struct mlx4_ib_resize_cq mlx4;
		};
	} request = { .handle = cq->handle, .cqe = 2 * CQ_MASK + 1 };
	struct ib_uverbs_resize_cq_resp response;

	if (is_connectx(user))
		request.mlx4.buf_addr = (uintptr_t)ring.memory;
	else
		request.mthca.lkey = ring.key;
	return ASK(user, RESIZE_CQ, request, response);
}

void connect_to_itself(const struct user *user, const struct queue *qp)
{
	static const __u32 masks[] = {
		[IBV_QPS_INIT] = IBV_QP_PKEY_INDEX | IBV_QP_PORT |
				 IBV_QP_ACCESS_FLAGS,
		[IBV_QPS_RTR] = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
				IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
				IBV_QP_MIN_RNR_TIMER,
		[IBV_QPS_RTS] = IBV_QP_SQ_PSN | IBV_QP_TIMEOUT |
				IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
				IBV_QP_MAX_QP_RD_ATOMIC,
	};
	struct ib_uverbs_query_port query = { .port_num = 1 };
	struct ib_uverbs_query_port_resp port;
	struct ib_uverbs_modify_qp request = {
		.qp_handle = qp->handle,
		.port_num = 1,
		.dest.port_num = 1,
		.dest_qp_num = qp->number,
		.path_mtu = IBV_MTU_1024,
		.qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
	};

	EXPECT(ASK(user, QUERY_PORT, query, port), 0);
	request.dest.dlid = port.lid;
	for (int state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++) {
		request.qp_state = state;
		request.attr_mask = IBV_QP_STATE | masks[state];
		EXPECT(TELL(user, MODIFY_QP, request), 0);
	}
}
