// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Makes a driver send every command that the verbs can cause, the same way in
 * each run. Attributes have values that tell their fields apart.
 */
#include <err.h>
#include <fcntl.h>
#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>

#include <mfhca/hw/regs.h>

#define MUST(condition)                                      \
	({                                                   \
		typeof(condition) result = (condition);      \
		if (!result)                                 \
			err(EXIT_FAILURE, "%s", #condition); \
		result;                                      \
	})

#define REMOTE_ACCESS                                       \
	(IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE | \
	 IBV_ACCESS_REMOTE_ATOMIC)

static struct ibv_pd *pd;
static struct ibv_cq *send_cq, *recv_cq;
static struct ibv_xrcd *xrcd;
static bool connectx;
/* Both are the same if the other is Ethernet. */
static uint8_t ports[] = { 1, 2 };

static void use_regions(void)
{
	static const struct {
		size_t offset, length;
		int access;
	} regions[] = {
		{ 0, 1, 0 },
		{ 100, 5000, IBV_ACCESS_LOCAL_WRITE },
		{ 4096, 40960, IBV_ACCESS_REMOTE_READ },
		{ 8, 1 << 20, IBV_ACCESS_LOCAL_WRITE | REMOTE_ACCESS },
	};
	const size_t size = 2 << 20;
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	MUST(memory != MAP_FAILED);
	for (size_t i = 0; i < sizeof(regions) / sizeof(*regions); i++) {
		struct ibv_mr *mr = MUST(ibv_reg_mr_iova2(
			pd, memory + regions[i].offset, regions[i].length,
			0x123400000000 + regions[i].offset, regions[i].access));

		MUST(!ibv_dereg_mr(mr));
	}
	munmap(memory, size);
}

static void move(struct ibv_qp *qp, struct ibv_qp_attr *attr,
		 enum ibv_qp_state state, int mask)
{
	attr->qp_state = state;
	MUST(!ibv_modify_qp(qp, attr, IBV_QP_STATE | mask));
}

static void use_groups(struct ibv_qp *qp)
{
	union ibv_gid gid = { .raw = { 0xff, 0x12, 0x40, 0x1b } };

	for (gid.raw[15] = 1; gid.raw[15] <= 3; gid.raw[15]++)
		MUST(!ibv_attach_mcast(qp, &gid, 0xc001));
	for (gid.raw[15] = 1; gid.raw[15] <= 3; gid.raw[15]++)
		MUST(!ibv_detach_mcast(qp, &gid, 0xc001));
}

/* Which attributes a transport takes on the way to each state. */
struct masks {
	int init, rtr, rts, in_rts, in_sqd;
};

static struct masks masks_of(enum ibv_qp_type type)
{
	const int place = IBV_QP_PORT | IBV_QP_PKEY_INDEX;
	const int peer = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
			 IBV_QP_RQ_PSN;
	const int responder = IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
	const int requester = IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
			      IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
	struct masks masks = {
		.init = place | IBV_QP_ACCESS_FLAGS,
		.rtr = peer,
		.rts = IBV_QP_SQ_PSN,
		.in_rts = IBV_QP_ACCESS_FLAGS | IBV_QP_PATH_MIG_STATE,
		.in_sqd = IBV_QP_PKEY_INDEX,
	};

	if (type == IBV_QPT_UD)
		return (struct masks){ place | IBV_QP_QKEY, 0, IBV_QP_SQ_PSN,
				       IBV_QP_QKEY, IBV_QP_PKEY_INDEX };
	if (type == IBV_QPT_RC || type == IBV_QPT_XRC_RECV) {
		masks.rtr |= responder;
		masks.rts |= IBV_QP_TIMEOUT;
		masks.in_sqd |= IBV_QP_AV | responder;
	}
	if (type == IBV_QPT_RC || type == IBV_QPT_XRC_SEND) {
		masks.rts |= requester;
		masks.in_sqd |= IBV_QP_AV | requester;
	}
	if (connectx)
		masks.in_rts |= IBV_QP_ALT_PATH;
	return masks;
}

/* A @variant of one differs in everything that has a choice. */
static void use_qp(enum ibv_qp_type type, struct ibv_srq *srq, int variant)
{
	struct ibv_qp_init_attr_ex init = {
		.comp_mask = type == IBV_QPT_XRC_RECV ? IBV_QP_INIT_ATTR_XRCD :
							IBV_QP_INIT_ATTR_PD,
		.pd = pd,
		.xrcd = xrcd,
		.qp_type = type,
		.send_cq = send_cq,
		.recv_cq = recv_cq,
		.srq = srq,
		.sq_sig_all = variant,
		.cap = { .max_send_wr = variant ? 300 : 5,
			 .max_recv_wr = srq ? 0 : 17,
			 .max_send_sge = variant ? 1 : 7,
			 .max_recv_sge = srq ? 0 : 4,
			 .max_inline_data = variant ? 200 : 0 },
	};
	struct ibv_qp_attr queried, attr = {
		.port_num = ports[variant],
		.pkey_index = variant ? 9 : 0,
		.qkey = 0x11223344,
		.qp_access_flags = variant ? IBV_ACCESS_REMOTE_READ :
					     REMOTE_ACCESS,
		.path_mtu = variant ? IBV_MTU_512 : IBV_MTU_2048,
		.dest_qp_num = 0xabcdef,
		.rq_psn = 0x123456,
		.sq_psn = 0x654321,
		.max_dest_rd_atomic = variant ? 0 : 3,
		.max_rd_atomic = variant ? 0 : 9,
		.min_rnr_timer = 13,
		.timeout = 19,
		.retry_cnt = 5,
		.rnr_retry = 6,
		.en_sqd_async_notify = variant,
		.ah_attr = { .port_num = ports[variant],
			     .dlid = 0x1357,
			     .sl = 11,
			     .src_path_bits = 3,
			     .static_rate = variant ? IBV_RATE_5_GBPS : 0,
			     .is_global = variant,
			     .grh = { .dgid.raw = { 0xfe, 0x80, [15] = 0x42 },
				      .flow_label = 0x9abcd,
				      .hop_limit = 77,
				      .traffic_class = 0x5a } },
		.path_mig_state = connectx && variant ? IBV_MIG_REARM :
							IBV_MIG_MIGRATED,
		.alt_port_num = ports[!variant],
		.alt_pkey_index = 4,
		.alt_timeout = 23,
		.alt_ah_attr = { .port_num = ports[!variant],
				 .dlid = 0x2468,
				 .sl = 6,
				 .src_path_bits = 5 },
	};
	struct masks masks = masks_of(type);
	struct ibv_qp *qp;

	if (connectx && variant && type == IBV_QPT_UD) {
		init.comp_mask |= IBV_QP_INIT_ATTR_CREATE_FLAGS;
		init.create_flags = IBV_QP_CREATE_BLOCK_SELF_MCAST_LB;
	}
	qp = MUST(ibv_create_qp_ex(pd->context, &init));
	move(qp, &attr, IBV_QPS_INIT, masks.init);
	move(qp, &attr, IBV_QPS_INIT, masks.init);
	move(qp, &attr, IBV_QPS_RTR, masks.rtr);
	move(qp, &attr, IBV_QPS_RTS, masks.rts);
	move(qp, &attr, IBV_QPS_RTS, masks.in_rts);
	move(qp, &attr, IBV_QPS_SQD, IBV_QP_EN_SQD_ASYNC_NOTIFY);
	move(qp, &attr, IBV_QPS_SQD, masks.in_sqd);
	move(qp, &attr, IBV_QPS_RTS, 0);
	MUST(!ibv_query_qp(qp, &queried, IBV_QP_STATE,
			   &(struct ibv_qp_init_attr){}));
	if (type == IBV_QPT_UD)
		use_groups(qp);
	move(qp, &attr, IBV_QPS_ERR, 0);
	if (variant)
		move(qp, &attr, IBV_QPS_RESET, 0);
	MUST(!ibv_destroy_qp(qp));
}

static void use_queues(void)
{
	struct ibv_srq_init_attr init = {
		.attr = { .max_wr = 100, .max_sge = 5, .srq_limit = 21 }
	};
	struct ibv_srq *srq = MUST(ibv_create_srq(pd, &init));

	MUST(!ibv_modify_srq(srq, &init.attr, IBV_SRQ_LIMIT));
	MUST(!ibv_query_srq(srq, &init.attr));
	for (enum ibv_qp_type type = IBV_QPT_RC; type <= IBV_QPT_UD; type++) {
		use_qp(type, NULL, 0);
		use_qp(type, type == IBV_QPT_UC ? NULL : srq, 1);
	}
	MUST(!ibv_destroy_srq(srq));
}

static void use_xrc(void)
{
	struct ibv_xrcd_init_attr domain = {
		.comp_mask = IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS,
		.fd = -1,
		.oflags = O_CREAT,
	};
	struct ibv_srq_init_attr_ex init = {
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD |
			     IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ,
		.attr = { .max_wr = 20, .max_sge = 2 },
		.srq_type = IBV_SRQT_XRC,
		.pd = pd,
		.cq = recv_cq,
	};

	init.xrcd = xrcd = MUST(ibv_open_xrcd(pd->context, &domain));
	MUST(!ibv_destroy_srq(MUST(ibv_create_srq_ex(pd->context, &init))));
	use_qp(IBV_QPT_XRC_SEND, NULL, 0);
	use_qp(IBV_QPT_XRC_RECV, NULL, 0);
	MUST(!ibv_close_xrcd(xrcd));
}

static void use_windows_and_reregistration(void)
{
	static char memory[3 * 4096] __attribute__((aligned(4096)));
	struct ibv_mr *mr = MUST(ibv_reg_mr(
		pd, memory, 100, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND));

	MUST(!ibv_dealloc_mw(MUST(ibv_alloc_mw(pd, IBV_MW_TYPE_1))));
	MUST(!ibv_dealloc_mw(MUST(ibv_alloc_mw(pd, IBV_MW_TYPE_2))));
	MUST(!ibv_rereg_mr(mr,
			   IBV_REREG_MR_CHANGE_TRANSLATION |
				   IBV_REREG_MR_CHANGE_ACCESS,
			   NULL, memory + 8, 9000, IBV_ACCESS_REMOTE_READ));
	MUST(!ibv_dereg_mr(mr));
}

static void use_timed_cq(void)
{
	struct ibv_cq_init_attr_ex init = {
		.cqe = 40,
		.comp_vector = 1,
		.wc_flags = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP,
	};
	struct ibv_modify_cq_attr change = {
		.attr_mask = IBV_CQ_ATTR_MODERATE,
		.moderate = { .cq_count = 12, .cq_period = 345 },
	};
	struct ibv_cq *cq =
		ibv_cq_ex_to_cq(MUST(ibv_create_cq_ex(pd->context, &init)));

	MUST(!ibv_modify_cq(cq, &change));
	MUST(!ibv_destroy_cq(cq));
}

int main(void)
{
	struct ibv_device **devices = MUST(ibv_get_device_list(NULL));
	struct ibv_context *context = MUST(ibv_open_device(MUST(*devices)));
	struct ibv_device_attr device;
	struct ibv_port_attr port;

	MUST(!ibv_query_device(context, &device));
	connectx = mfhca_is_connectx(device.vendor_part_id);
	for (int i = 0; i < 2; i++) {
		MUST(!ibv_query_port(context, ports[i], &port));
		if (port.link_layer == IBV_LINK_LAYER_ETHERNET)
			ports[i] = ports[!i];
	}
	pd = MUST(ibv_alloc_pd(context));
	send_cq = MUST(ibv_create_cq(context, 10, NULL, NULL, 0));
	recv_cq = MUST(ibv_create_cq(context, 3000, NULL, NULL, 0));
	use_regions();
	use_queues();
	if (connectx) {
		use_xrc();
		use_windows_and_reregistration();
		use_timed_cq();
	}
	MUST(!ibv_resize_cq(send_cq, 500));
	MUST(!ibv_destroy_cq(recv_cq));
	MUST(!ibv_destroy_cq(send_cq));
	MUST(!ibv_dealloc_pd(pd));
	MUST(!ibv_close_device(context));
	ibv_free_device_list(devices);
	return EXIT_SUCCESS;
}
