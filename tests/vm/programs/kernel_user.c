// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * A module that uses the kernel's verbs where the kernel's own users leave
 * off. It fails to load if a check does. It then keeps a QP with requests
 * posted, and says how many a drain flushes when it or the device goes.
 */
#include <linux/iopoll.h>
#include <linux/module.h>
#include <rdma/ib_verbs.h>

/* More than one doorbell counts, and than a contiguous ring holds. */
#define BATCH	    300
#define SRQ_WRS	    511
#define KEPT	    5
#define PAGES	    3
#define PAGE_WORDS  (PAGE_SIZE / sizeof(u64))
#define PATIENCE_US (30 * USEC_PER_SEC)

#define REMOTE_ACCESS                                     \
	(IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE | \
	 IB_ACCESS_REMOTE_ATOMIC)

/* A failed check leaks what it has made: the guest is lost by then anyway. */
#define CHECK(condition)                                            \
	do {                                                        \
		if (WARN(!(condition), "failed: %s\n", #condition)) \
			return -EINVAL;                             \
	} while (0)

static bool portable;
module_param(portable, bool, 0444);
MODULE_PARM_DESC(portable, "Leave out what Linux's drivers do otherwise");

static struct ib_device *device;
static struct ib_pd *pd;
static struct ib_mr *everything;
static u64 *words;
static dma_addr_t bus;
static u32 port_num;
static u16 lid;
static int verdict = -ENODEV;

static struct ib_qp *kept_qp;
static atomic_t flushes;

static bool registers_fast(void)
{
	return device->attrs.device_cap_flags & IB_DEVICE_MEM_MGT_EXTENSIONS;
}

static struct ib_qp *create_qp(enum ib_qp_type type, struct ib_cq *cq,
			       struct ib_srq *srq)
{
	struct ib_qp_init_attr init = {
		.qp_type = type,
		.send_cq = cq,
		.recv_cq = cq,
		.srq = srq,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.cap = { .max_send_wr = BATCH,
			 .max_send_sge = 1,
			 .max_recv_wr = srq ? 0 : 2 * KEPT,
			 .max_recv_sge = !srq },
	};

	return ib_create_qp(pd, &init);
}

static int move(struct ib_qp *qp, enum ib_qp_state state, int mask)
{
	struct ib_qp_attr attr = {
		.qp_state = state,
		.port_num = port_num,
		.qp_access_flags = REMOTE_ACCESS,
		.ah_attr = { .type = RDMA_AH_ATTR_TYPE_IB,
			     .port_num = port_num,
			     .ib.dlid = lid },
		.path_mtu = IB_MTU_1024,
		.dest_qp_num = qp->qp_num,
		.max_rd_atomic = 1,
		.max_dest_rd_atomic = 1,
		.rnr_retry = 7,
	};

	return ib_modify_qp(qp, &attr, IB_QP_STATE | mask);
}

static int connect_to_itself(struct ib_qp *qp)
{
	CHECK(!move(qp, IB_QPS_INIT,
		    IB_QP_PORT | IB_QP_PKEY_INDEX | IB_QP_ACCESS_FLAGS));
	CHECK(!move(qp, IB_QPS_RTR,
		    IB_QP_AV | IB_QP_PATH_MTU | IB_QP_DEST_QPN | IB_QP_RQ_PSN |
			    IB_QP_MAX_DEST_RD_ATOMIC | IB_QP_MIN_RNR_TIMER));
	CHECK(!move(qp, IB_QPS_RTS,
		    IB_QP_SQ_PSN | IB_QP_TIMEOUT | IB_QP_RETRY_CNT |
			    IB_QP_RNR_RETRY | IB_QP_MAX_QP_RD_ATOMIC));
	return 0;
}

static bool next(struct ib_cq *cq, struct ib_wc *wc)
{
	int count;

	return !read_poll_timeout(ib_poll_cq, count, count, 100, PATIENCE_US,
				  false, cq, 1, wc) &&
	       count == 1;
}

static bool next_is(struct ib_cq *cq, enum ib_wc_opcode opcode,
		    struct ib_wc *wc)
{
	return next(cq, wc) && !wc->status && wc->opcode == opcode;
}

/* Between word 0, the local one, and word 1. */
static int check_one_sided(struct ib_qp *qp)
{
	struct ib_sge local = { bus, sizeof(*words), pd->local_dma_lkey };
	struct ib_rdma_wr rdma = {
		.wr = { .sg_list = &local,
			.num_sge = 1,
			.send_flags = IB_SEND_SIGNALED },
		.remote_addr = bus + sizeof(*words),
		.rkey = everything->rkey,
	};
	struct ib_atomic_wr atomic = { .wr = rdma.wr,
				       .remote_addr = rdma.remote_addr,
				       .rkey = rdma.rkey };
	struct ib_wc wc;

	words[0] = 0x1111111111111111;
	rdma.wr.opcode = IB_WR_RDMA_WRITE;
	CHECK(!ib_post_send(qp, &rdma.wr, NULL));
	CHECK(next_is(qp->send_cq, IB_WC_RDMA_WRITE, &wc) && wc.qp == qp);
	CHECK(words[1] == words[0]);

	/* These values read the same in either byte order. */
	atomic.wr.opcode = IB_WR_ATOMIC_CMP_AND_SWP;
	atomic.compare_add = 0x1111111111111111;
	atomic.swap = 0x2222222222222222;
	CHECK(!ib_post_send(qp, &atomic.wr, NULL));
	CHECK(next_is(qp->send_cq, IB_WC_COMP_SWAP, &wc));
	atomic.wr.opcode = IB_WR_ATOMIC_FETCH_AND_ADD;
	CHECK(!ib_post_send(qp, &atomic.wr, NULL));
	CHECK(next_is(qp->send_cq, IB_WC_FETCH_ADD, &wc));
	CHECK(words[0] == 0x2222222222222222);

	rdma.wr.opcode = IB_WR_RDMA_READ;
	CHECK(!ib_post_send(qp, &rdma.wr, NULL));
	CHECK(next_is(qp->send_cq, IB_WC_RDMA_READ, &wc));
	CHECK(wc.byte_len == sizeof(*words) && words[0] == 0x3333333333333333);

	rdma.wr.opcode = IB_WR_LOCAL_INV;
	CHECK(portable || registers_fast() ||
	      ib_post_send(qp, &rdma.wr, NULL) == -EOPNOTSUPP);
	rdma.wr.opcode = IB_WR_BIND_MW;
	CHECK(portable || ib_post_send(qp, &rdma.wr, NULL) == -EOPNOTSUPP);
	return 0;
}

static int fill(struct ib_srq *srq)
{
	struct ib_recv_wr wr = {};

	while (!ib_post_srq_recv(srq, &wr, NULL))
		wr.wr_id++;
	return wr.wr_id;
}

/* Leaves a completion for each receive, and one for the last send. */
static int send_batch(struct ib_qp *qp)
{
	static struct ib_send_wr sends[BATCH];
	struct ib_qp_init_attr init;
	struct ib_qp_attr attr;
	int i;

	for (i = 0; i < BATCH; i++)
		sends[i] = (struct ib_send_wr){
			.next = &sends[i + 1],
			.opcode = IB_WR_SEND_WITH_IMM,
			.ex.imm_data = cpu_to_be32(i),
		};
	sends[BATCH - 1].next = NULL;
	sends[BATCH - 1].send_flags = IB_SEND_SIGNALED;
	CHECK(!ib_post_send(qp, sends, NULL));
	/* The card serves earlier doorbells before it takes a command. */
	CHECK(!ib_query_qp(qp, &attr, IB_QP_STATE, &init));
	return 0;
}

static int check_resize(struct ib_qp *qp)
{
	struct ib_cq *cq = qp->recv_cq;
	struct ib_wc wc;
	int i;

	CHECK(fill(qp->srq) == SRQ_WRS);
	CHECK(!send_batch(qp));
	CHECK(portable || ib_resize_cq(cq, BATCH - 1) == -EINVAL);
	CHECK(!ib_resize_cq(cq, 4000) && cq->cqe == 4095);
	for (i = 0; i < BATCH; i++) {
		if (i == BATCH - 20)
			CHECK(!ib_resize_cq(cq, 30) && cq->cqe == 31);
		CHECK(next_is(cq, IB_WC_RECV, &wc));
		CHECK(wc.wr_id == i && be32_to_cpu(wc.ex.imm_data) == i);
	}
	CHECK(next_is(cq, IB_WC_SEND, &wc));
	CHECK(!ib_resize_cq(cq, 2 * BATCH));
	return 0;
}

static int check_traffic(void)
{
	struct ib_srq_init_attr srq_init = { .attr = { .max_wr = SRQ_WRS,
						       .max_sge = 1 } };
	struct ib_cq_init_attr cq_init = { .cqe = BATCH + 1 };
	struct ib_cq *cq = ib_create_cq(device, NULL, NULL, NULL, &cq_init);
	struct ib_srq *srq = ib_create_srq(pd, &srq_init);
	struct ib_qp *qp;
	struct ib_wc wc;

	CHECK(!IS_ERR(cq) && !IS_ERR(srq));
	qp = create_qp(IB_QPT_RC, cq, srq);
	CHECK(!IS_ERR(qp) && !connect_to_itself(qp));
	CHECK(!check_one_sided(qp) && !check_resize(qp));

	/* A reset and the end both remove completions, and free their WQEs. */
	CHECK(fill(srq) == BATCH && !send_batch(qp));
	CHECK(!move(qp, IB_QPS_RESET, 0) && !ib_poll_cq(cq, 1, &wc));
	CHECK(!connect_to_itself(qp) && !check_one_sided(qp));
	CHECK(fill(srq) == BATCH && !send_batch(qp));
	CHECK(!ib_destroy_qp(qp) && !ib_poll_cq(cq, 1, &wc));
	CHECK(fill(srq) == BATCH);
	ib_destroy_srq(srq);
	ib_destroy_cq(cq);
	return 0;
}

/* The region is the end of page 2, followed by the start of page 1. */
static int register_fast(struct ib_qp *qp, struct ib_mr *mr, int access)
{
	struct ib_reg_wr request = {
		.wr = { .opcode = IB_WR_REG_MR,
			.send_flags = IB_SEND_SIGNALED },
		.mr = mr,
		.access = IB_ACCESS_LOCAL_WRITE | access,
	};
	struct scatterlist pieces[2];
	struct ib_wc wc;

	sg_init_table(pieces, 2);
	sg_dma_address(&pieces[0]) = bus + 3 * PAGE_SIZE - sizeof(*words);
	sg_dma_address(&pieces[1]) = bus + PAGE_SIZE;
	sg_dma_len(&pieces[0]) = sizeof(*words);
	sg_dma_len(&pieces[1]) = sizeof(*words);
	CHECK(ib_map_mr_sg(mr, pieces, 2, NULL, PAGE_SIZE) == 2);
	ib_update_fast_reg_key(mr, ib_inc_rkey(mr->rkey));
	request.key = mr->rkey;
	CHECK(!ib_post_send(qp, &request.wr, NULL));
	CHECK(next_is(qp->send_cq, IB_WC_REG_MR, &wc));
	return 0;
}

/* Writes the first two words to the region, which should give @status. */
static int write_to(struct ib_qp *qp, const struct ib_mr *mr, u32 offset,
		    u32 key, enum ib_wc_status status)
{
	struct ib_sge local = { bus, 2 * sizeof(*words), pd->local_dma_lkey };
	struct ib_rdma_wr request = {
		.wr = { .opcode = IB_WR_RDMA_WRITE,
			.sg_list = &local,
			.num_sge = 1,
			.send_flags = IB_SEND_SIGNALED },
		.remote_addr = mr->iova + offset,
		.rkey = key,
	};
	struct ib_wc wc;

	words[0]++;
	words[1] = ~words[0];
	CHECK(!ib_post_send(qp, &request.wr, NULL));
	CHECK(next(qp->send_cq, &wc) && wc.status == status);
	CHECK((words[3 * PAGE_WORDS - 1] == words[0]) == !status);
	CHECK((words[PAGE_WORDS] == words[1]) == !status);
	CHECK(!status ||
	      (!move(qp, IB_QPS_RESET, 0) && !connect_to_itself(qp)));
	return 0;
}

static int invalidate_locally(struct ib_qp *qp, u32 key)
{
	struct ib_send_wr request = { .opcode = IB_WR_LOCAL_INV,
				      .send_flags = IB_SEND_SIGNALED,
				      .ex.invalidate_rkey = key };
	struct ib_wc wc;

	CHECK(!ib_post_send(qp, &request, NULL));
	CHECK(next_is(qp->send_cq, IB_WC_LOCAL_INV, &wc));
	return 0;
}

static int invalidate_remotely(struct ib_qp *qp, u32 key)
{
	struct ib_send_wr request = { .opcode = IB_WR_SEND_WITH_INV,
				      .send_flags = IB_SEND_SIGNALED,
				      .ex.invalidate_rkey = key };
	struct ib_recv_wr receive = {};
	struct ib_wc wc;

	CHECK(!ib_post_recv(qp, &receive, NULL));
	CHECK(!ib_post_send(qp, &request, NULL));
	CHECK(next_is(qp->recv_cq, IB_WC_RECV, &wc));
	CHECK(wc.wc_flags & IB_WC_WITH_INVALIDATE &&
	      wc.ex.invalidate_rkey == key);
	CHECK(next_is(qp->send_cq, IB_WC_SEND, &wc));
	return 0;
}

static int check_fast_region(struct ib_qp *qp, struct ib_mr *mr)
{
	const enum ib_wc_status refused = IB_WC_REM_ACCESS_ERR;
	u32 old_key;

	CHECK(!register_fast(qp, mr, IB_ACCESS_REMOTE_WRITE));
	CHECK(!write_to(qp, mr, 0, mr->rkey, IB_WC_SUCCESS));
	CHECK(!write_to(qp, mr, 1, mr->rkey, refused));
	CHECK(!invalidate_locally(qp, mr->rkey));
	CHECK(!write_to(qp, mr, 0, mr->rkey, refused));

	old_key = mr->rkey;
	CHECK(!register_fast(qp, mr, IB_ACCESS_REMOTE_WRITE));
	CHECK(!write_to(qp, mr, 0, old_key, refused));
	CHECK(!write_to(qp, mr, 0, mr->rkey, IB_WC_SUCCESS));
	CHECK(!invalidate_remotely(qp, mr->rkey));
	CHECK(!write_to(qp, mr, 0, mr->rkey, refused));

	CHECK(!register_fast(qp, mr, IB_ACCESS_REMOTE_READ));
	CHECK(!write_to(qp, mr, 0, mr->rkey, refused));
	return 0;
}

static int check_fast_registration(void)
{
	u32 too_many = device->attrs.max_fast_reg_page_list_len + 1;
	struct ib_mr *mr = ib_alloc_mr(pd, IB_MR_TYPE_MEM_REG, 2);
	struct ib_cq_init_attr cq_init = { .cqe = 2 };
	struct ib_cq *cq;
	struct ib_qp *qp;

	if (!registers_fast()) {
		CHECK(mr == ERR_PTR(-EOPNOTSUPP));
		return 0;
	}
	CHECK(ib_alloc_mr(pd, IB_MR_TYPE_MEM_REG, too_many) ==
	      ERR_PTR(-EINVAL));
	cq = ib_create_cq(device, NULL, NULL, NULL, &cq_init);
	CHECK(!IS_ERR(mr) && !IS_ERR(cq));
	qp = create_qp(IB_QPT_RC, cq, NULL);
	CHECK(!IS_ERR(qp) && !connect_to_itself(qp));
	CHECK(!check_fast_region(qp, mr));
	/* The region is still valid, and its key is not its first one. */
	CHECK(!ib_destroy_qp(qp) && !ib_dereg_mr(mr));
	ib_destroy_cq(cq);
	return 0;
}

static void count_flush(struct ib_cq *cq, struct ib_wc *wc)
{
	if (wc->status == IB_WC_WR_FLUSH_ERR)
		atomic_inc(&flushes);
}

static int keep_qp(enum ib_qp_type type)
{
	static struct ib_cqe counter = { .done = count_flush };
	int vector = portable ? 0 : device->num_comp_vectors - 1;
	struct ib_cq *cq =
		ib_alloc_cq(device, NULL, 4 * KEPT, vector, IB_POLL_SOFTIRQ);
	struct ib_recv_wr wr = { .wr_cqe = &counter };
	struct ib_qp *qp;
	int i;

	CHECK(!IS_ERR(cq));
	qp = create_qp(type, cq, NULL);
	CHECK(!IS_ERR(qp));
	if (type == IB_QPT_UD)
		CHECK(!move(qp, IB_QPS_INIT,
			    IB_QP_PORT | IB_QP_PKEY_INDEX | IB_QP_QKEY));
	else
		CHECK(!connect_to_itself(qp));
	for (i = 0; i < KEPT; i++)
		CHECK(!ib_post_recv(qp, &wr, NULL));
	kept_qp = qp;
	return 0;
}

static int drain_kept_qp(void)
{
	struct ib_cq *cq = kept_qp->recv_cq;

	ib_drain_qp(kept_qp);
	ib_destroy_qp(kept_qp);
	ib_free_cq(cq);
	return atomic_xchg(&flushes, 0);
}

static int run_checks(void)
{
	struct ib_port_attr port;

	port_num = rdma_protocol_ib(device, 1) ? 1 : 2;
	CHECK(!ib_query_port(device, port_num, &port));
	lid = port.lid;
	pd = ib_alloc_pd(device, 0);
	words = dma_alloc_coherent(device->dma_device, PAGES * PAGE_SIZE, &bus,
				   GFP_KERNEL);
	CHECK(!IS_ERR(pd) && words);
	/* The RDMA core has no call for a region that allows atomics. */
	everything = device->ops.get_dma_mr(pd, IB_ACCESS_LOCAL_WRITE |
							REMOTE_ACCESS);
	CHECK(!IS_ERR(everything));
	everything->device = device;
	CHECK(!check_traffic() && !check_fast_registration());
	CHECK(!device->ops.dereg_mr(everything, NULL));
	CHECK(portable || (!keep_qp(IB_QPT_UD) && drain_kept_qp() == KEPT));
	return keep_qp(IB_QPT_RC);
}

static int add_device(struct ib_device *added)
{
	if (device)
		return -EOPNOTSUPP;
	device = added;
	verdict = run_checks();
	return verdict;
}

static void remove_device(struct ib_device *removed, void *unused)
{
	pr_info("kernel_user: %d flushed\n", drain_kept_qp());
	dma_free_coherent(device->dma_device, PAGES * PAGE_SIZE, words, bus);
	ib_dealloc_pd(pd);
}

static struct ib_client client = {
	.name = "kernel_user",
	.add = add_device,
	.remove = remove_device,
};

static int __init kernel_user_init(void)
{
	int err = ib_register_client(&client);

	if (!err && verdict)
		ib_unregister_client(&client);
	return err ?: verdict;
}
module_init(kernel_user_init);

static void __exit kernel_user_exit(void)
{
	ib_unregister_client(&client);
}
module_exit(kernel_user_exit);

MODULE_DESCRIPTION("Checks of the kernel's verbs");
MODULE_LICENSE("Dual BSD/GPL");
