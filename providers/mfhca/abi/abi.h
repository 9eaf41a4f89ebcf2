/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * The provider's side of libibverbs' private interface.
 *
 * Distributions ship no headers for that interface, and its layout changes
 * even within one version number. So this directory measures the library that
 * is running, and the rest of the provider sees only the public structures.
 */
#ifndef MFHCA_PROVIDER_ABI_H
#define MFHCA_PROVIDER_ABI_H

#include <infiniband/verbs.h>

/* The library reads behind an ibv_mr. */
struct abi_mr {
	struct ibv_mr ibv;
	int type; /* zero for an ordinary region */
	int access;
};

/* It also keeps a flag behind an ibv_qp_ex, which grows between releases. */
union abi_qp {
	struct ibv_qp ibv;
	struct ibv_qp_ex ex;
	uint32_t words[128];
};

/* The verbs that the provider has. The library refuses all others itself. */
struct abi_ops {
	void (*free_context)(struct ibv_context *context);
	int (*query_device_ex)(struct ibv_context *context,
			       const struct ibv_query_device_ex_input *input,
			       struct ibv_device_attr_ex *attr, size_t size);
	int (*query_port)(struct ibv_context *context, uint8_t port,
			  struct ibv_port_attr *attr);

	typeof(ibv_alloc_pd) *alloc_pd;
	typeof(ibv_alloc_parent_domain) *alloc_parent_domain;
	typeof(ibv_dealloc_pd) *dealloc_pd;
	typeof(ibv_alloc_td) *alloc_td;
	typeof(ibv_dealloc_td) *dealloc_td;
	typeof(ibv_reg_mr_iova) *reg_mr;
	typeof(ibv_dereg_mr) *dereg_mr;
	typeof(ibv_create_ah) *create_ah;
	typeof(ibv_destroy_ah) *destroy_ah;

	struct ibv_cq *(*create_cq)(struct ibv_context *context, int capacity,
				    struct ibv_comp_channel *channel,
				    int vector);
	typeof(ibv_create_cq_ex) *create_cq_ex;
	typeof(ibv_resize_cq) *resize_cq;
	typeof(ibv_destroy_cq) *destroy_cq;
	typeof(ibv_poll_cq) *poll_cq;
	typeof(ibv_req_notify_cq) *req_notify_cq;
	void (*cq_event)(struct ibv_cq *cq);

	typeof(ibv_create_srq) *create_srq;
	typeof(ibv_modify_srq) *modify_srq;
	typeof(ibv_query_srq) *query_srq;
	typeof(ibv_destroy_srq) *destroy_srq;
	typeof(ibv_post_srq_recv) *post_srq_recv;

	typeof(ibv_create_qp) *create_qp;
	typeof(ibv_create_qp_ex) *create_qp_ex;
	typeof(ibv_modify_qp) *modify_qp;
	typeof(ibv_query_qp) *query_qp;
	typeof(ibv_destroy_qp) *destroy_qp;
	typeof(ibv_post_send) *post_send;
	typeof(ibv_post_recv) *post_recv;
	typeof(ibv_attach_mcast) *attach_mcast;
	typeof(ibv_detach_mcast) *detach_mcast;
};

struct abi_driver {
	/* Of the structure that starts with each ibv_context. */
	size_t context_size;
	/* Sets up a zeroed context, or undoes its work and returns an errno. */
	int (*open)(struct ibv_context *context);
	struct abi_ops ops;
};

/* Claims our devices. Call once, while the provider is being loaded. */
void abi_register(const struct abi_driver *driver);
/* Closes a context's descriptors and frees it. */
void abi_free_context(struct ibv_context *context);
/* Makes ibv_qp_to_qp_ex() accept a QP. */
void abi_extend_qp(union abi_qp *qp);

/* Exported under a public version, but declared in a private header. */
int ibv_dontfork_range(void *base, size_t size);
int ibv_dofork_range(void *base, size_t size);

#endif
