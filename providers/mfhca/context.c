// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Opening and closing a device, and the table of verbs. */
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include "command.h"

static int attach_uar(struct mfhca_uar *uar, int cmd_fd)
{
	const struct mfhca_host_ops *hooks =
		dlsym(RTLD_DEFAULT, MFHCA_HOST_SYMBOL);
	int err = hooks ? hooks->attach(cmd_fd, &uar->host) : ENODEV;

	if (!err)
		uar->hooks = hooks;
	if (err != ENODEV)
		return err;
	uar->page = mmap(NULL, sysconf(_SC_PAGESIZE), PROT_WRITE, MAP_SHARED,
			 cmd_fd, 0);
	return uar->page == MAP_FAILED ? errno : 0;
}

static void detach_uar(const struct mfhca_uar *uar)
{
	if (uar->hooks)
		uar->hooks->detach(uar->host);
	else
		munmap(uar->page, sysconf(_SC_PAGESIZE));
}

/* What the kernel makes here goes when the command descriptor is closed. */
static int open_context(struct ibv_context *ibv)
{
	struct mfhca_context *context = to_context(ibv);
	struct ib_uverbs_get_context request = {};
	struct ib_uverbs_get_context_resp response = {};
	struct mthca_alloc_ucontext_resp sizes = {};
	int err;

	err = MFHCA_COMMAND(ibv, GET_CONTEXT, .request = PART(request),
			    .response = PART(response),
			    .driver_response = PART(sizes));
	if (err)
		return err;
	ibv->async_fd = response.async_fd;
	ibv->num_comp_vectors = response.num_comp_vectors;

	err = mfhca_query_device(ibv, &context->limits);
	if (!err)
		err = mfhca_init_pd(ibv, &context->cq_pd);
	if (err)
		return err;

	/* Large, but only the pages that hold QPs are ever touched. */
	context->qps = calloc(sizes.qp_tab_size, sizeof(*context->qps));
	if (!context->qps)
		return ENOMEM;
	context->qpn_mask = sizes.qp_tab_size - 1;
	pthread_mutex_init(&context->qps_mutex, NULL);

	err = mfhca_init_records(&context->records, &context->uar,
				 sizes.uarc_size);
	if (err)
		goto err_free_qps;
	/* Last, as the hooks cannot be detached from an open descriptor. */
	err = attach_uar(&context->uar, ibv->cmd_fd);
	if (err)
		goto err_abandon_records;
	return 0;

err_abandon_records:
	mfhca_abandon_records(&context->records);
err_free_qps:
	free(context->qps);
	return err;
}

/*
 * Destroys nothing in the device: this may be a forked child, closing what it
 * has inherited. Objects go with the last copy of the descriptor.
 */
static void free_context(struct ibv_context *ibv)
{
	struct mfhca_context *context = to_context(ibv);
	struct mfhca_uar uar = context->uar;

	mfhca_abandon_records(&context->records);
	free(context->qps);
	abi_free_context(ibv);
	detach_uar(&uar);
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
	arbel_cq_event(&to_cq(cq)->ring);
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

static const struct abi_driver driver = {
	.context_size = sizeof(struct mfhca_context),
	.open = open_context,
	.ops = {
		.free_context = free_context,
		.query_device_ex = mfhca_query_device_ex,
		.query_port = mfhca_query_port,

		.alloc_pd = mfhca_alloc_pd,
		.alloc_parent_domain = mfhca_alloc_parent_domain,
		.dealloc_pd = mfhca_dealloc_pd,
		.alloc_td = mfhca_alloc_td,
		.dealloc_td = mfhca_dealloc_td,
		.reg_mr = mfhca_reg_mr,
		.dereg_mr = mfhca_dereg_mr,
		.create_ah = mfhca_create_ah,
		.destroy_ah = mfhca_destroy_ah,

		.create_cq = mfhca_create_cq,
		.create_cq_ex = mfhca_create_cq_ex,
		.resize_cq = mfhca_resize_cq,
		.destroy_cq = mfhca_destroy_cq,
		.poll_cq = poll_cq,
		.req_notify_cq = req_notify_cq,
		.cq_event = cq_event,

		.create_srq = mfhca_create_srq,
		.modify_srq = mfhca_modify_srq,
		.query_srq = mfhca_query_srq,
		.destroy_srq = mfhca_destroy_srq,
		.post_srq_recv = post_srq_recv,

		.create_qp = mfhca_create_qp,
		.create_qp_ex = mfhca_create_qp_ex,
		.modify_qp = mfhca_modify_qp,
		.query_qp = mfhca_query_qp,
		.destroy_qp = mfhca_destroy_qp,
		.post_send = post_send,
		.post_recv = post_recv,
		.attach_mcast = mfhca_attach_mcast,
		.detach_mcast = mfhca_detach_mcast,
	},
};

static __attribute__((constructor)) void load_provider(void)
{
	abi_register(&driver);
}
