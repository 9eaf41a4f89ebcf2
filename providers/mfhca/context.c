// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Opening and closing a device, and the table of verbs. */
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include "command.h"

const struct mfhca_host_ops *mfhca_hooks;
const atomic_bool *mfhca_cancels_asynchronously;

/* The pages of the command descriptor. The last two are ConnectX's. */
enum page {
	UAR_PAGE = 0,
	BLUEFLAME_PAGE = 1,
	CLOCK_PAGE = 3
};

static void *map_page(struct ibv_context *context, enum page number, int access)
{
	size_t size = sysconf(_SC_PAGESIZE);
	void *page = mmap(NULL, size, access, MAP_SHARED, context->cmd_fd,
			  number * size);

	return page == MAP_FAILED ? NULL : page;
}

static void unmap_page(const void *inside)
{
	size_t size = sysconf(_SC_PAGESIZE);

	if (inside)
		munmap((void *)((uintptr_t)inside & -size), size);
}

/* Only the UAR is a must. */
static int map_pages(struct mfhca_context *context)
{
	struct mfhca_blueflame *blueflame = &context->blueflame;
	struct ibv_context *ibv = &context->ibv;
	__u32 offset;

	context->uar.page = map_page(ibv, UAR_PAGE, PROT_WRITE);
	if (!context->uar.page)
		return errno;
	if (blueflame->size)
		blueflame->page = map_page(ibv, BLUEFLAME_PAGE, PROT_WRITE);
	if (!blueflame->page)
		blueflame->size = 0;
	if (context->chip->rings->timestamp &&
	    !mfhca_find_clock(ibv, &offset)) {
		void *page = map_page(ibv, CLOCK_PAGE, PROT_READ);

		context->clock = page ? page + offset : NULL;
	}
	return 0;
}

static int attach_uar(struct mfhca_context *context)
{
	const struct mfhca_host_ops *hooks = mfhca_hooks;
	int err =
		hooks ? hooks->attach(context->ibv.cmd_fd, &context->uar.host) :
			ENODEV;

	if (!err)
		context->uar.hooks = hooks;
	return err == ENODEV ? map_pages(context) : err;
}

/* Large, but only the pages that hold queues are ever touched. */
static int alloc_tables(struct mfhca_context *context)
{
	struct mfhca_table *qps = &context->qps, *srqs = &context->xrc_srqs;

	/* The limit leaves out the numbers that the device keeps for itself. */
	if (context->chip->has_xrc)
		srqs->mask =
			(2U << mfhca_ceil_log2(context->limits.max_srq)) - 1;
	qps->slots = calloc(qps->mask + srqs->mask + 2, sizeof(*qps->slots));
	if (!qps->slots)
		return ENOMEM;
	srqs->slots = qps->slots + qps->mask + 1;
	return 0;
}

/* What the kernel makes here goes when the command descriptor is closed. */
static int open_context(struct ibv_context *ibv)
{
	MFHCA_UNINTERRUPTED();
	struct mfhca_context *context = to_context(ibv);
	struct ibv_device_attr *limits = &context->limits;
	size_t record_bytes;
	int err;

	pthread_mutex_init(&context->tables_mutex, NULL);
	pthread_mutex_init(&context->av_mutex, NULL);
	context->cq_pd.ibv.context = ibv;
	err = mfhca_get_context(context, &record_bytes);
	if (!err)
		err = mfhca_query_device_ex(ibv, NULL, (void *)limits,
					    sizeof(*limits));
	if (!err && context->chip->rings_are_regions)
		err = mfhca_init_pd(ibv, &context->cq_pd);
	if (!err)
		err = alloc_tables(context);
	if (err)
		return err;

	/* Where the device sets no bound, there is a record for every queue. */
	if (!record_bytes)
		record_bytes = MFHCA_PAGE_SIZE +
			       sizeof(struct arbel_record) *
				       ((size_t)limits->max_qp +
					limits->max_cq + limits->max_srq);
	err = mfhca_init_records(&context->records, &context->uar,
				 record_bytes);
	if (err)
		goto err_free_tables;
	/* Last, as the hooks cannot be detached from an open descriptor. */
	err = attach_uar(context);
	if (err)
		goto err_abandon_records;
	return 0;

err_abandon_records:
	mfhca_abandon_records(&context->records);
err_free_tables:
	free(context->qps.slots);
	return err;
}

/*
 * Destroys nothing in the device: this may be a forked child, closing what it
 * has inherited. Objects go with the last copy of the descriptor.
 */
static void free_context(struct ibv_context *ibv)
{
	MFHCA_UNINTERRUPTED();
	struct mfhca_context *context = to_context(ibv);
	struct mfhca_uar uar = context->uar;

	mfhca_abandon_records(&context->records);
	free(context->qps.slots);
	unmap_page(context->clock);
	unmap_page(context->blueflame.page);
	unmap_page(uar.page);
	abi_free_context(ibv);
	if (uar.hooks)
		uar.hooks->detach(uar.host);
}

/* libibverbs has one fast path for a context; each queue here has its own. */
static int poll_cq(struct ibv_cq *cq, int limit, struct ibv_wc *wc)
{
	return to_cq(cq)->poll(cq, limit, wc);
}

static int req_notify_cq(struct ibv_cq *cq, int solicited_only)
{
	return to_cq(cq)->arm(cq, solicited_only);
}

static void cq_event(struct ibv_cq *cq)
{
	mfhca_cq_event(&to_cq(cq)->ring);
	if (to_cq(cq)->path & MFHCA_HOSTED)
		mfhca_land_unpolled(to_cq(cq));
}

static int post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr,
			 struct ibv_recv_wr **bad_wr)
{
	return to_srq(srq)->post(srq, wr, bad_wr);
}

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *wr,
		     struct ibv_send_wr **bad_wr)
{
	return to_qp(qp)->post_send(qp, wr, bad_wr);
}

static int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr,
		     struct ibv_recv_wr **bad_wr)
{
	return to_qp(qp)->post_recv(qp, wr, bad_wr);
}

struct mfhca_provider mfhca_provider = {
	.context_size = sizeof(struct mfhca_context),
	.open = open_context,
	.ops = {
		.free_context = free_context,
		.query_device_ex = mfhca_query_device_ex,
		.query_port = mfhca_query_port,
		.query_rt_values = mfhca_query_rt_values,

		.alloc_pd = mfhca_alloc_pd,
		.alloc_parent_domain = mfhca_alloc_parent_domain,
		.dealloc_pd = mfhca_dealloc_pd,
		.alloc_td = mfhca_alloc_td,
		.dealloc_td = mfhca_dealloc_td,
		.open_xrcd = mfhca_open_xrcd,
		.close_xrcd = mfhca_close_xrcd,
		.reg_mr = mfhca_reg_mr,
		.rereg_mr = mfhca_rereg_mr,
		.advise_mr = mfhca_advise_mr,
		.dereg_mr = mfhca_dereg_mr,
		.alloc_mw = mfhca_alloc_mw,
		.bind_mw = mfhca_bind_mw,
		.dealloc_mw = mfhca_dealloc_mw,
		.create_ah = mfhca_create_ah,
		.destroy_ah = mfhca_destroy_ah,

		.create_cq = mfhca_create_cq,
		.create_cq_ex = mfhca_create_cq_ex,
		.resize_cq = mfhca_resize_cq,
		.modify_cq = mfhca_modify_cq,
		.destroy_cq = mfhca_destroy_cq,
		.poll_cq = poll_cq,
		.req_notify_cq = req_notify_cq,
		.cq_event = cq_event,

		.create_srq = mfhca_create_srq,
		.create_srq_ex = mfhca_create_srq_ex,
		.get_srq_num = mfhca_get_srq_num,
		.modify_srq = mfhca_modify_srq,
		.query_srq = mfhca_query_srq,
		.destroy_srq = mfhca_destroy_srq,
		.post_srq_recv = post_srq_recv,

		.create_qp = mfhca_create_qp,
		.create_qp_ex = mfhca_create_qp_ex,
		.open_qp = mfhca_open_qp,
		.modify_qp = mfhca_modify_qp,
		.query_qp = mfhca_query_qp,
		.destroy_qp = mfhca_destroy_qp,
		.post_send = post_send,
		.post_recv = post_recv,
		.attach_mcast = mfhca_attach_mcast,
		.detach_mcast = mfhca_detach_mcast,
	},
};

static __attribute__((constructor)) void find_hooks(void)
{
	mfhca_hooks = dlsym(RTLD_DEFAULT, MFHCA_HOST_SYMBOL);
	if (mfhca_hooks) {
		mfhca_cancels_asynchronously =
			mfhca_hooks->cancels_asynchronously;
		mfhca_allow_faults(&mfhca_provider);
	}
}
