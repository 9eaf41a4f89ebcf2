// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* What libibverbs and a provider write to an open device. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <rdma/mlx4-abi.h>
#include <rdma/mthca-abi.h>

#include "fabric/bus.h"
#include "rdma/uverbs.h"
#include "requests.h"
#include "verbs/verbs.h"

/* The program's shared memory. All above it is private. */
#define SHARED	    0x10000000UL
#define SHARED_SIZE (1UL << 20)
#define RING_ROOM   (SHARED_SIZE / 8)
#define RECORDS	    (SHARED + SHARED_SIZE - 2 * PAGE_SIZE)

#define RESPONSE_ROOM 1024
#define MOST_READERS  8

static struct fabric *fabric;
static struct uverbs_file *files[FILES];
static struct mm_struct mm;
static char *shared;
static u32 last[LAST_QPN - LAST_LKEY + 1];
/* The first is a plain file, and the rest are what the requests have opened. */
static int readers[MOST_READERS];
static unsigned int reader_count;

static int resolve(struct mm_struct *unused, unsigned long address,
		   size_t length, bool write, u64 *bus)
{
	if (address < SHARED || address + length > BUS_OFFSET_MASK ||
	    (address < SHARED + SHARED_SIZE &&
	     address + length > SHARED + SHARED_SIZE))
		return -EFAULT;
	*bus = address < SHARED + SHARED_SIZE ?
		       fabric_bus_address(fabric, shared + address - SHARED) :
		       bus_address(1, address);
	return 0;
}

void uverbs_begin(struct fabric *whose, struct ib_device *device)
{
	fabric = whose;
	shared = fabric_alloc(fabric, SHARED_SIZE);
	mm = (struct mm_struct){ .resolve = resolve };
	current->mm = &mm;
	memset(last, 0, sizeof(last));
	if (!reader_count)
		readers[reader_count++] = memfd_create("domain", MFD_CLOEXEC);
	for (int i = 0; i < FILES; i++)
		files[i] = uverbs_open(device);
}

void uverbs_end(void)
{
	for (int i = 0; i < FILES; i++)
		uverbs_close(files[i]);
	while (reader_count > 1)
		close(readers[--reader_count]);
	assert_int_equal(atomic64_read(&mm.pinned_vm), 0);
	fabric_free(fabric, shared, SHARED_SIZE);
}

static void remember(u32 command, const u32 *response)
{
	if (command == IB_USER_VERBS_CMD_REG_MR)
		last[0] = ((struct ib_uverbs_reg_mr_resp *)response)->lkey;
	else if (command == IB_USER_VERBS_CMD_ALLOC_PD)
		last[LAST_PDN - LAST_LKEY] =
			response[sizeof(struct ib_uverbs_alloc_pd_resp) / 4];
	else if (command == IB_USER_VERBS_CMD_CREATE_QP)
		last[LAST_QPN - LAST_LKEY] =
			((struct ib_uverbs_create_qp_resp *)response)->qpn;
}

void uverbs_fill_numbers(u32 *words, size_t size)
{
	for (size_t i = 0; i < size / sizeof(*words); i++)
		if (words[i] - LAST_LKEY < ARRAY_SIZE(last))
			words[i] = last[words[i] - LAST_LKEY];
}

int uverbs_submit(u8 choice, struct uverbs_call *call)
{
	const size_t room = call->response_size;
	struct stat status;
	int err;

	call->named_fd = choice / 16 < reader_count ? readers[choice / 16] : -1;
	if (!fstat(call->named_fd, &status)) {
		call->named.device = status.st_dev;
		call->named.inode = status.st_ino;
	}

	err = uverbs_write(files[choice % FILES], call);
	assert_in_range(-err, 0, EHWPOISON);
	assert_in_range(call->response_size, 0, room);
	assert_true(call->fd < 0 || !err);
	if (!err)
		remember(*(const u32 *)call->request, call->response);
	if (call->fd >= 0 && reader_count < MOST_READERS)
		readers[reader_count++] = call->fd;
	else if (call->fd >= 0)
		close(call->fd);
	return err;
}

bool uverbs_step(struct bytes bytes)
{
	struct uverbs_call call = { .response = calloc(1, RESPONSE_ROOM),
				    .response_size = RESPONSE_ROOM };
	u32 *words;
	u8 choice;
	int err;

	TAKE(&bytes, choice);
	call.request = words = exact_copy(bytes, 0);
	call.request_size = bytes.size;
	uverbs_fill_numbers(words, bytes.size);
	err = uverbs_submit(choice, &call);
	free(call.response);
	free(words);
	return !err;
}

/* The seed that is being written. */
static struct draft {
	struct mfhca_dev *dev;
	bool is_connectx;
	u8 choice;
	u32 handles, queues;
	u32 pd, cq;
	/* The driver's part of the next request. */
	union {
		struct mthca_create_cq cq;
		struct mthca_create_srq srq;
		struct mthca_create_qp qp;
		struct mthca_resize_cq resize;
		struct mlx4_ib_create_cq cx_cq;
		struct mlx4_ib_create_qp cx_qp;
	} part;
	size_t part_size;
} draft;

static void seed_request(u32 command, const void *request, size_t size)
{
	struct ib_uverbs_cmd_hdr header = {
		command, (sizeof(header) + size + draft.part_size) / 4,
		RESPONSE_ROOM / 4
	};
	const struct ib_uverbs_ex_cmd_hdr more = {
		.response = 1,
		.provider_in_words = draft.part_size / 8,
		.provider_out_words = RESPONSE_ROOM / 16,
	};
	bool extended = command & IB_USER_VERBS_CMD_FLAG_EXTENDED;

	if (extended)
		header = (struct ib_uverbs_cmd_hdr){ command, size / 8,
						     RESPONSE_ROOM / 16 };
	SEED_STEP(UVERBS, draft.choice);
	seed_more(&header, sizeof(header));
	seed_more(&more, extended ? sizeof(more) : 0);
	seed_more(request, size);
	seed_more(&draft.part, draft.part_size);
	memset(&draft.part, 0, sizeof(draft.part));
	draft.part_size = 0;
}

#define SEED_AS(number, name, ...)                                      \
	seed_request(number, &(struct ib_uverbs_##name){ __VA_ARGS__ }, \
		     sizeof(struct ib_uverbs_##name))
#define SEED(NAME, ...) SEED_AS(IB_USER_VERBS_CMD_##NAME, __VA_ARGS__)
#define SEED_EX(NAME, ...)                                                     \
	SEED_AS(IB_USER_VERBS_CMD_FLAG_EXTENDED | IB_USER_VERBS_EX_CMD_##NAME, \
		__VA_ARGS__)

static u32 seed_region(u64 start, u64 iova, u64 length)
{
	SEED(REG_MR, reg_mr, .start = start, .length = length, .hca_va = iova,
	     .pd_handle = draft.pd, .access_flags = IB_ACCESS_LOCAL_WRITE);
	return draft.handles++;
}

/* Gives the next request a ring and records, as for a CQ. */
static struct mthca_create_cq offer_queue(void)
{
	const u32 records = draft.dev->profile.uar_context_size /
			    sizeof(struct arbel_record);
	u32 n = draft.queues++;
	u64 ring = SHARED + n * RING_ROOM;

	if (!draft.is_connectx)
		seed_region(ring, 0, RING_ROOM);
	draft.part_size = sizeof(draft.part);
	if (draft.is_connectx)
		draft.part.cx_cq =
			(struct mlx4_ib_create_cq){ ring, RECORDS + 8ULL * n };
	else
		draft.part.cq = (struct mthca_create_cq){
			.lkey = LAST_LKEY,
			.pdn = LAST_PDN,
			.arm_db_page = RECORDS,
			.set_db_page = RECORDS + PAGE_SIZE,
			.arm_db_index = n,
			.set_db_index = records - 1 - n,
		};
	return draft.part.cq;
}

static void offer_srq(void)
{
	struct mthca_create_cq cq = offer_queue();

	if (!draft.is_connectx)
		draft.part.srq = (struct mthca_create_srq){ cq.lkey,
							    cq.set_db_index,
							    cq.set_db_page };
}

static void offer_qp(void)
{
	struct mthca_create_cq cq = offer_queue();

	if (draft.is_connectx) {
		draft.part.cx_qp.log_sq_bb_count = 6;
		draft.part.cx_qp.log_sq_stride = 7;
		return;
	}
	draft.part.qp = (struct mthca_create_qp){
		.lkey = cq.lkey,
		.sq_db_page = cq.arm_db_page,
		.rq_db_page = cq.set_db_page,
		.sq_db_index = cq.arm_db_index,
		.rq_db_index = cq.set_db_index,
	};
}

static void seed_context(uint8_t variant, bool with_cq)
{
	draft.handles = draft.queues = draft.choice = 0;
	seed_begin(variant);
	SEED(GET_CONTEXT, get_context, 0);
	SEED(ALLOC_PD, alloc_pd, 0);
	draft.pd = draft.handles++;
	if (!with_cq)
		return;
	offer_queue();
	SEED(CREATE_CQ, create_cq, .cqe = 15, .comp_channel = -1);
	draft.cq = draft.handles++;
}

static void seed_memory(void)
{
	u32 mr = seed_region(2 * SHARED + 8, 8, 3 * PAGE_SIZE);

	SEED(QUERY_DEVICE, query_device, 0);
	SEED_EX(QUERY_DEVICE, ex_query_device, 0);
	SEED(QUERY_PORT, query_port, .port_num = 1);
	if (draft.is_connectx) {
		SEED(REREG_MR, rereg_mr, .mr_handle = mr, .pd_handle = draft.pd,
		     .flags = IB_MR_REREG_SUPPORTED, .start = 3 * SHARED,
		     .length = 100, .access_flags = IB_ACCESS_REMOTE_READ);
		SEED(ALLOC_MW, alloc_mw, .pd_handle = draft.pd, .mw_type = 2);
		SEED(DEALLOC_MW, dealloc_mw, draft.handles);
	}
	SEED(CREATE_AH, create_ah, .pd_handle = draft.pd,
	     .attr = { .grh.dgid = { 0xfe, 0x80, [15] = 1 },
		       .is_global = 1,
		       .port_num = 1 });
	SEED(DESTROY_AH, destroy_ah, draft.handles);
	SEED(DEREG_MR, dereg_mr, mr);
	SEED(DEALLOC_PD, dealloc_pd, draft.pd);
}

static void seed_cq(void)
{
	u32 cq;

	SEED(CREATE_COMP_CHANNEL, create_comp_channel, 0);
	offer_queue();
	draft.choice = 2 * 16;
	SEED_EX(CREATE_CQ, ex_create_cq, .cqe = 3, .comp_vector = 0);
	cq = draft.handles++;
	offer_queue();
	SEED(RESIZE_CQ, resize_cq, .cq_handle = cq, .cqe = 63);
	if (draft.is_connectx)
		SEED_EX(MODIFY_CQ, ex_modify_cq, cq, IB_CQ_MODERATE, { 2, 10 },
			0);
	SEED(DESTROY_CQ, destroy_cq, .cq_handle = cq);
}

#define QP_SIZES \
	.max_send_wr = 8, .max_recv_wr = 8, .max_send_sge = 2, .max_recv_sge = 2

static void seed_srq(void)
{
	u32 srq;

	offer_srq();
	SEED(CREATE_SRQ, create_srq, .pd_handle = draft.pd, .max_wr = 7,
	     .max_sge = 2);
	srq = draft.handles++;
	SEED(MODIFY_SRQ, modify_srq, srq, IB_SRQ_LIMIT, .srq_limit = 2);
	SEED(QUERY_SRQ, query_srq, .srq_handle = srq);
	offer_qp();
	SEED_EX(CREATE_QP, ex_create_qp, .pd_handle = draft.pd,
		.send_cq_handle = draft.cq, .recv_cq_handle = draft.cq,
		.srq_handle = srq, .is_srq = 1, .qp_type = IB_QPT_RC, QP_SIZES);
	SEED(DESTROY_QP, destroy_qp, .qp_handle = draft.handles);
	SEED(DESTROY_SRQ, destroy_srq, .srq_handle = srq);
}

static void seed_move(u32 qp, enum ib_qp_state state, u32 mask)
{
	const struct ib_uverbs_qp_dest path = { .dgid = { 0xfe,
							  0x80, [15] = 1 },
						.dlid = 1,
						.is_global = 1,
						.port_num = 1 };

	SEED(MODIFY_QP, modify_qp, .dest = path, .alt_dest = path,
	     .qp_handle = qp, .attr_mask = IB_QP_STATE | mask,
	     .dest_qp_num = LAST_QPN, .qp_state = state,
	     .path_mtu = IB_MTU_1024, .max_rd_atomic = 2,
	     .max_dest_rd_atomic = 2, .port_num = 1, .alt_port_num = 1);
}

static void seed_qp(enum ib_qp_type type)
{
	const u32 reliable = type == IB_QPT_RC ? ~0U : 0;
	const u32 connected = type == IB_QPT_UD ? 0 : ~0U;
	u32 qp;

	offer_qp();
	SEED(CREATE_QP, create_qp, .pd_handle = draft.pd,
	     .send_cq_handle = draft.cq, .recv_cq_handle = draft.cq,
	     .qp_type = type, QP_SIZES);
	qp = draft.handles++;
	seed_move(qp, IB_QPS_INIT,
		  IB_QP_PORT | IB_QP_PKEY_INDEX |
			  (connected ? IB_QP_ACCESS_FLAGS : IB_QP_QKEY));
	seed_move(qp, IB_QPS_RTR,
		  (connected & (IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN |
				IB_QP_RQ_PSN)) |
			  (reliable &
			   (IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER)));
	seed_move(qp, IB_QPS_RTS,
		  IB_QP_SQ_PSN | (reliable &
				  (IB_QP_TIMEOUT | IB_QP_RETRY_CNT |
				   IB_QP_RNR_RETRY | IB_QP_MAX_QP_RD_ATOMIC)));
	seed_move(qp, IB_QPS_SQD, IB_QP_EN_SQD_ASYNC_NOTIFY);
	seed_move(qp, IB_QPS_RTS,
		  draft.dev->limits.alt_paths ? connected & IB_QP_ALT_PATH : 0);
	SEED(QUERY_QP, query_qp, .qp_handle = qp, .attr_mask = ~0U);
	if (connected)
		return;
	for (u8 i = 0; i < 2; i++)
		SEED(ATTACH_MCAST, attach_mcast, { 0xff, i }, qp,
		     .mlid = 0xc000);
	SEED(DETACH_MCAST, detach_mcast, { 0xff }, qp, .mlid = 0xc000);
}

/* A second context opens the domain by its file, and then its QP. */
static void seed_xrc(void)
{
	u32 domain = draft.handles++;

	SEED(OPEN_XRCD, open_xrcd, .oflags = O_CREAT);
	offer_srq();
	SEED(CREATE_XSRQ, create_xsrq, .srq_type = IB_SRQT_XRC,
	     .pd_handle = draft.pd, .max_wr = 7, .max_sge = 1,
	     .xrcd_handle = domain, .cq_handle = draft.cq);
	offer_qp();
	SEED(CREATE_QP, create_qp, .pd_handle = draft.pd,
	     .send_cq_handle = draft.cq, .qp_type = IB_QPT_XRC_INI, QP_SIZES);
	SEED(CREATE_QP, create_qp, .pd_handle = domain,
	     .qp_type = IB_QPT_XRC_TGT);
	draft.choice = 1;
	SEED(GET_CONTEXT, get_context, 0);
	SEED(OPEN_XRCD, open_xrcd, .oflags = 0);
	SEED(OPEN_QP, open_qp, .qpn = LAST_QPN, .qp_type = IB_QPT_XRC_TGT);
	seed_move(1, IB_QPS_INIT,
		  IB_QP_PORT | IB_QP_PKEY_INDEX | IB_QP_ACCESS_FLAGS);
	SEED(DESTROY_QP, destroy_qp, .qp_handle = 1);
	SEED(CLOSE_XRCD, close_xrcd, 0);
}

void uverbs_add_seeds(uint8_t variant, struct ib_device *device)
{
	draft.dev = to_mfhca_dev(device);
	draft.is_connectx = draft.dev->limits.xrc;
	seed_context(variant, false);
	seed_memory();
	seed_context(variant, false);
	seed_cq();
	seed_context(variant, true);
	seed_srq();
	for (enum ib_qp_type type = IB_QPT_RC; type <= IB_QPT_UD; type++) {
		seed_context(variant, true);
		seed_qp(type);
	}
	if (draft.is_connectx) {
		seed_context(variant, true);
		seed_xrc();
		netlink_seed(device);
	}
	seed_context(variant, true);
	seed_region(2 * SHARED, 0, PAGE_SIZE);
	seed_qp(IB_QPT_RC);
	netlink_seed(device);
	seed_context(variant, true);
	ioctl_seed(draft.pd, draft.cq, draft.handles);
	if (device->attrs.kernel_cap_flags & IBK_ON_DEMAND_PAGING) {
		seed_context(variant, true);
		ioctl_seed_advice(draft.pd);
	}
}
