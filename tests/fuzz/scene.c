// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Has the driver make a scene, and notes each command that it gives. */
#include <stdlib.h>

#include <mfhca/hw/context.h>
#include <mfhca/hw/packet.h>

#include "../support/driver/harness.h"
#include "scene.h"
#include "snapshot.h"

#define USER_RING_SIZE (4 * PAGE_SIZE)
#define ALL_RIGHTS                                        \
	(IB_ACCESS_LOCAL_WRITE | IB_ACCESS_REMOTE_WRITE | \
	 IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_ATOMIC)

static struct scene *scene;
static struct objects {
	struct process *stranger;
	char *pages; /* the data, with as much of the stranger's on each side */
	struct ib_mr *data, *foreign, *rings[QUEUES];
	struct mfhca_mr *fast;
	struct ib_mw *windows[2];
	struct ib_xrcd *xrcd;
	struct ib_cq *cq, *resized;
	struct ib_srq *srq, *xrc_srq;
	struct ib_qp *qps[SENDERS], *xrc_target;
	char *memory[QUEUES];
} live;

static void note_command(struct card_host *host,
			 const struct card_command *command,
			 const __u8 *mailbox, size_t size)
{
	if (command->status != MFHCA_STATUS_OK)
		return;
	while (size > sizeof(struct mfhca_qp_mailbox) && !mailbox[size - 1])
		size--;
	scene->commands = reallocarray(scene->commands, ++scene->command_count,
				       sizeof(*scene->commands));
	assert_non_null(scene->commands);
	scene->commands[scene->command_count - 1] = (struct given_command){
		.step = { .in_param = size ? 0 : command->in_param,
			  .in_modifier = command->in_modifier,
			  .opcode = command->opcode,
			  .op_modifier = command->op_modifier },
		.mailbox = { exact_copy((struct bytes){ mailbox ?: scene->gid,
							size },
					1),
			     size },
	};
}

static void *reach(struct card_host *host, __u64 bus, __u64 length, bool write)
{
	return bus - scene->ram < RAM_SIZE ? at_bus(bus) : NULL;
}

/* The card remembers where rings lie in the shared window, so it is set first.
 */
static void adapt_host(struct card_host *host)
{
	host->log_command = note_command;
	host->shared.bus = scene->ram;
	host->shared.cpu += scene->ram;
	host->shared.size = scene->is_guest ? 0 : RAM_SIZE;
	if (scene->is_guest) {
		host->reach = reach;
		host->alloc = NULL;
	}
}

static int resolve_far(struct mm_struct *mm, unsigned long address,
		       size_t length, bool write, u64 *bus)
{
	*bus = fabric_bus_address(fabric, (void *)address) +
	       (scene->is_guest ? 0 : FAR);
	return 0;
}

static struct ib_mr *register_far(struct process *process, char *start,
				  size_t length, u64 iova, int access)
{
	typeof(process->mm.resolve) resolve = process->mm.resolve;
	struct ib_mr *mr;

	process->mm.resolve = resolve_far;
	mr = made(register_memory(process, process->pd, start, length, iova,
				  access));
	process->mm.resolve = resolve;
	return mr;
}

static void make_keys(void)
{
	live.stranger = process_open();
	live.pages = fabric_alloc(fabric, 4 * DATA_SIZE);
	live.foreign = register_far(live.stranger, live.pages, 3 * DATA_SIZE,
				    DATA_IOVA, ALL_RIGHTS);
	live.data = register_far(
		self, live.pages + DATA_SIZE, DATA_SIZE, DATA_IOVA,
		ALL_RIGHTS | (chip->extended ? IB_ACCESS_MW_BIND : 0));
	scene->data = fabric_bus_address(fabric, live.pages + DATA_SIZE);
	scene->keys[DATA_KEY] = live.data->lkey;
	scene->keys[FOREIGN_KEY] = live.foreign->lkey;
	scene->pd = to_mfhca_pd(self->pd)->number;
	if (!chip->extended)
		return;
	for (int i = 0; i < 2; i++) {
		live.windows[i] = made(alloc_mw(self->pd, IB_MW_TYPE_1 + i));
		scene->keys[WINDOW_1_KEY + i] = live.windows[i]->rkey;
	}
	live.fast = made(mfhca_mr_fast(dev, to_mfhca_pd(self->pd), 8));
	scene->keys[FAST_KEY] = live.fast->ib.lkey;
}

/* A request for a queue with a ring of its own. */
static union request offer(enum queue_name name,
			   union request (*request)(struct process *, u32))
{
	struct process owner = { .pd = self->pd, .records = self->records };

	owner.memory = live.memory[name] = fabric_alloc(fabric, USER_RING_SIZE);
	owner.ring = live.rings[name] =
		made(register_memory(self, self->pd, owner.memory,
				     USER_RING_SIZE, 0, IB_ACCESS_LOCAL_WRITE));
	return request(&owner, name);
}

static struct scene_queue *describe(enum queue_name name,
				    const struct mfhca_queue *queue)
{
	bool is_kernel = mfhca_queue_is_kernel(queue);

	assert_true(!is_kernel || queue->ring.buf.direct);
	scene->queues[name] = (struct scene_queue){
		.ring = is_kernel ?
				mfhca_buf_bus(&queue->ring.buf, 0) :
				fabric_bus_address(fabric, live.memory[name]),
		.size = is_kernel ? PAGE_SIZE << (queue->ring.buf.page_shift -
						  PAGE_SHIFT) :
				    USER_RING_SIZE,
		.number = queue->object.number,
		.uar = queue->uar->index,
		.is_kernel = is_kernel,
	};
	return &scene->queues[name];
}

static void make_cq(void)
{
	union request request = offer(THE_CQ, chip->cq_request);

	live.cq = made(create_cq(self, 31, &request));
	describe(THE_CQ, &to_mfhca_cq(live.cq)->queue)->rq.entries =
		live.cq->cqe + 1;
	scene->cqe_size = dev->limits.cqe_size;
}

static struct ib_srq *make_srq(enum queue_name name, struct ib_xrcd *xrcd)
{
	struct ib_srq_init_attr init = { .attr = { 7, 2, 0 } };
	union request request = offer(name, chip->srq_request);
	struct mfhca_srq *srq;

	if (xrcd) {
		init.srq_type = IB_SRQT_XRC;
		init.ext.cq = live.cq;
		init.ext.xrc.xrcd = xrcd;
	}
	srq = to_mfhca_srq(made(create_srq(self, self->pd, &init, &request)));
	describe(name, &srq->queue)->rq = srq->layout;
	return &srq->ib;
}

static void make_qp(enum queue_name name, enum ib_qp_type type, u32 port)
{
	struct ib_qp_init_attr init = qp_init(type, live.cq);
	bool is_kernel = name >= KERNEL_QP;
	union request request = {};
	struct scene_queue *queue;
	struct mfhca_qp *qp;

	init.cap = (struct ib_qp_cap){ 4, 4, 2, 2, is_kernel ? 0 : 60 };
	init.sq_sig_type = IB_SIGNAL_REQ_WR;
	init.port_num = port;
	init.srq = name == RC_PEER ? live.srq : NULL;
	if (init.srq || type == IB_QPT_XRC_INI)
		init.cap.max_recv_wr = init.cap.max_recv_sge = 0;
	if (!is_kernel)
		request = offer(name, chip->qp_request);
	if (chip->extended) {
		request.cx_qp.log_sq_bb_count = 4;
		request.cx_qp.log_sq_stride = 8;
	}
	live.qps[name] = made(
		create_qp(is_kernel ? NULL : self, self->pd, &init, &request));
	qp = to_mfhca_qp(live.qps[name]);
	queue = describe(name, &qp->queue);
	queue->sq = qp->sq;
	queue->rq = qp->has_rq ? qp->rq : (struct mfhca_queue_layout){};
	queue->transport = qp->transport;
	/* The stand-in for Linux knows no transitions of special QPs. */
	if (qp->transport == MFHCA_MLX)
		qp->ib.qp_type = IB_QPT_UD;
}

static void add_paths(struct ib_qp_attr *attr, int *mask)
{
	if (scene->is_ethernet) {
		attr->ah_attr.ah_flags = IB_AH_GRH;
		attr->ah_attr.grh.sgid_attr = rdma_get_gid_attr(&dev->ib, 1, 0);
		attr->ah_attr.grh.dgid = attr->ah_attr.grh.sgid_attr->gid;
	} else if (dev->limits.alt_paths) {
		attr->alt_ah_attr.port_num = attr->alt_port_num = 2;
		attr->alt_ah_attr.ib.dlid = attr->ah_attr.ib.dlid + 1;
		*mask |= IB_QP_ALT_PATH;
	}
}

static void connect_qp(struct ib_qp *qp, const struct ib_qp *peer)
{
	bool is_special = to_mfhca_qp(qp)->transport == MFHCA_MLX;
	bool is_xrc = qp->qp_type >= IB_QPT_XRC_INI;
	struct ib_qp like = { .qp_num = peer->qp_num,
			      .qp_type = is_xrc ? IB_QPT_RC : qp->qp_type };
	enum ib_qp_state last = qp->qp_type == IB_QPT_XRC_TGT ? IB_QPS_RTR :
								IB_QPS_RTS;

	for (enum ib_qp_state next = IB_QPS_INIT; next <= last; next++) {
		struct ib_qp_attr attr;
		int mask = attributes_for(&like, next, &attr);

		attr.qp_access_flags = ALL_RIGHTS;
		attr.qkey = is_special ? MFHCA_QP1_QKEY : SCENE_QKEY;
		attr.retry_cnt = attr.rnr_retry = 2;
		attr.path_mig_state = IB_MIG_REARM;
		attr.port_num = qp->port ?: 1;
		if (qp->qp_type == IB_QPT_XRC_INI)
			mask &= ~(IB_QP_MAX_DEST_RD_ATOMIC |
				  IB_QP_MIN_RNR_TIMER);
		if (mask & IB_QP_AV)
			add_paths(&attr, &mask);
		if (next == IB_QPS_RTS && qp->qp_type == IB_QPT_RC &&
		    dev->limits.alt_paths)
			mask |= IB_QP_PATH_MIG_STATE;
		assert_int_equal(dev->ib.ops.modify_qp(qp, &attr, mask, NULL),
				 0);
	}
}

static void make_xrc(void)
{
	struct ib_qp_init_attr init = { .qp_type = IB_QPT_XRC_TGT };

	init.xrcd = live.xrcd = made(alloc_xrcd());
	live.xrc_srq = make_srq(XRC_SRQ, live.xrcd);
	live.xrc_target = made(create_qp(NULL, NULL, &init, NULL));
	make_qp(XRC_SENDER, IB_QPT_XRC_INI, 0);
	connect_qp(live.qps[XRC_SENDER], live.xrc_target);
	connect_qp(live.xrc_target, live.qps[XRC_SENDER]);
}

/* Last, so that no other ring takes the translations that it leaves. */
static void make_resized_cq(void)
{
	union request request = cq_request(self, QUEUES);

	live.resized = made(create_cq(self, 3, &request));
	assert_int_equal(move_cq(live.resized, 63, chip->resize_request(self)),
			 0);
}

static void make_queues(void)
{
	make_cq();
	live.srq = make_srq(THE_SRQ, NULL);
	make_qp(RC_QP, IB_QPT_RC, 0);
	make_qp(RC_PEER, IB_QPT_RC, 0);
	make_qp(UC_QP, IB_QPT_UC, 0);
	make_qp(UD_QP, IB_QPT_UD, 0);
	/* Embedded mode has no kernel verbs. */
	if (scene->is_guest)
		make_qp(KERNEL_QP, IB_QPT_RC, 0);
	for (int i = 0; scene->is_guest && !scene->is_ethernet && i < 4; i++)
		make_qp(PORT_1_QP0 + i, i % 2 ? IB_QPT_GSI : IB_QPT_SMI,
			1 + i / 2);
	for (enum queue_name name = RC_QP; name < SENDERS; name++) {
		struct ib_qp *peer = live.qps[name <= RC_PEER ? !name : name];

		if (live.qps[name] && peer)
			connect_qp(live.qps[name], peer);
	}
	if (chip->extended)
		make_xrc();
	make_resized_cq();
}

static void set_membership(bool joined)
{
	union ib_gid group = { .raw = { 0xff, 0x12, [15] = 1 } };
	union ib_gid own;

	if (scene->is_ethernet)
		own = rdma_get_gid_attr(&dev->ib, 1, 0)->gid;
	else
		assert_int_equal(mfhca_port_gid(dev, 1, 0, &own), 0);
	memcpy(scene->gid, &own, sizeof(own));
	memcpy(scene->group, &group, sizeof(group));
	assert_int_equal(mfhca_set_membership(dev, to_mfhca_qp(live.qps[UD_QP]),
					      &group, joined),
			 0);
}

/* For the sake of the commands, which become seeds. */
static void use_objects(void)
{
	static const enum ib_qp_state states[] = { IB_QPS_RTS, IB_QPS_SQD,
						   IB_QPS_SQD, IB_QPS_RTS,
						   IB_QPS_ERR };
	struct ib_srq_attr limit = { .srq_limit = 2 };
	struct mfhca_srq *srq = to_mfhca_srq(live.srq);
	struct ib_qp_init_attr init;
	struct ib_qp_attr attr;

	for (size_t i = 0; i < ARRAY_SIZE(states); i++)
		assert_int_equal(set_state(live.qps[RC_QP], states[i]), 0);
	assert_int_equal(
		dev->ib.ops.query_qp(live.qps[UC_QP], &attr, ~0, &init), 0);
	assert_int_equal(mfhca_srq_modify(dev, srq, &limit, IB_SRQ_LIMIT, NULL),
			 0);
	assert_int_equal(mfhca_srq_query(dev, srq, &limit), 0);
	if (chip->extended)
		assert_int_equal(dev->ib.ops.modify_cq(live.cq, 2, 10), 0);
}

static void destroy_objects(void)
{
	set_membership(false);
	for (enum queue_name name = RC_QP; name < SENDERS; name++)
		if (live.qps[name])
			destroy_qp(live.qps[name]);
	if (chip->extended) {
		destroy_qp(live.xrc_target);
		destroy_srq(live.xrc_srq);
		dealloc_xrcd(live.xrcd);
		dealloc_mw(live.windows[0]);
		dealloc_mw(live.windows[1]);
		assert_int_equal(mfhca_mr_destroy(dev, live.fast), 0);
	}
	destroy_srq(live.srq);
	destroy_cq(live.cq);
	destroy_cq(live.resized);
	for (enum queue_name name = RC_QP; name < QUEUES; name++) {
		if (!live.rings[name])
			continue;
		deregister(live.rings[name]);
		fabric_free(fabric, live.memory[name], USER_RING_SIZE);
	}
	deregister(live.data);
	deregister(live.foreign);
	fabric_free(fabric, live.pages, 4 * DATA_SIZE);
	process_close(live.stranger);
}

void scene_make(struct scene *wanted)
{
	void *failed = NULL;

	scene = wanted;
	live = (struct objects){};
	setenv("MFHCA_TEST_CARD", scene->chip, 1);
	(scene->is_ethernet ? set_up_ethernet : set_up_fabric)(&failed);
	embedded_faults.poison = false;
	profile.qps = profile.cqs = profile.srqs = profile.mpts = 1 << 10;
	profile.kernel_qps = 8;
	profile.mgms = 1 << 6;
	profile.mtt_segments = 1 << 12;
	profile.completion_vectors = 1;
	scene->ram = snapshot_ram_start(fabric);
	adapt_host(snapshot_host(fabric));

	start_device();
	assert_int_equal(mfhca_special_qps_enable(dev), 0);
	make_keys();
	make_queues();
	set_membership(true);
	scene->commands_before = scene->command_count;
	snapshot_save(scene, fabric);

	use_objects();
	destroy_objects();
	mfhca_special_qps_disable(dev);
	tear_down(&failed);
}
