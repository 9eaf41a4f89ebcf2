/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * The types of libibverbs' private interface.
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
	struct ibv_mr ibv_mr;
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
	int (*query_rt_values)(struct ibv_context *context,
			       struct ibv_values_ex *values);

	struct ibv_pd *(*alloc_pd)(struct ibv_context *context);
	struct ibv_pd *(*alloc_parent_domain)(
		struct ibv_context *context,
		struct ibv_parent_domain_init_attr *attr);
	int (*dealloc_pd)(struct ibv_pd *pd);
	struct ibv_td *(*alloc_td)(struct ibv_context *context,
				   struct ibv_td_init_attr *attr);
	int (*dealloc_td)(struct ibv_td *td);
	struct ibv_xrcd *(*open_xrcd)(struct ibv_context *context,
				      struct ibv_xrcd_init_attr *attr);
	int (*close_xrcd)(struct ibv_xrcd *xrcd);
	struct ibv_mr *(*reg_mr)(struct ibv_pd *pd, void *start, size_t length,
				 uint64_t iova, int access);
	int (*rereg_mr)(struct abi_mr *mr, int flags, struct ibv_pd *pd,
			void *start, size_t length, int access);
	int (*advise_mr)(struct ibv_pd *pd, enum ibv_advise_mr_advice advice,
			 uint32_t flags, struct ibv_sge *sges, uint32_t count);
	int (*dereg_mr)(struct abi_mr *mr);
	struct ibv_mw *(*alloc_mw)(struct ibv_pd *pd, enum ibv_mw_type type);
	int (*bind_mw)(struct ibv_qp *qp, struct ibv_mw *mw,
		       struct ibv_mw_bind *bind);
	int (*dealloc_mw)(struct ibv_mw *mw);
	struct ibv_ah *(*create_ah)(struct ibv_pd *pd,
				    struct ibv_ah_attr *attr);
	int (*destroy_ah)(struct ibv_ah *ah);

	struct ibv_cq *(*create_cq)(struct ibv_context *context, int capacity,
				    struct ibv_comp_channel *channel,
				    int vector);
	struct ibv_cq_ex *(*create_cq_ex)(struct ibv_context *context,
					  struct ibv_cq_init_attr_ex *attr);
	int (*resize_cq)(struct ibv_cq *cq, int capacity);
	int (*modify_cq)(struct ibv_cq *cq, struct ibv_modify_cq_attr *attr);
	int (*destroy_cq)(struct ibv_cq *cq);
	int (*poll_cq)(struct ibv_cq *cq, int limit, struct ibv_wc *wc);
	int (*req_notify_cq)(struct ibv_cq *cq, int solicited_only);
	void (*cq_event)(struct ibv_cq *cq);

	struct ibv_srq *(*create_srq)(struct ibv_pd *pd,
				      struct ibv_srq_init_attr *init);
	struct ibv_srq *(*create_srq_ex)(struct ibv_context *context,
					 struct ibv_srq_init_attr_ex *init);
	int (*get_srq_num)(struct ibv_srq *srq, uint32_t *number);
	int (*modify_srq)(struct ibv_srq *srq, struct ibv_srq_attr *attr,
			  int mask);
	int (*query_srq)(struct ibv_srq *srq, struct ibv_srq_attr *attr);
	int (*destroy_srq)(struct ibv_srq *srq);
	int (*post_srq_recv)(struct ibv_srq *srq, struct ibv_recv_wr *wr,
			     struct ibv_recv_wr **bad_wr);

	struct ibv_qp *(*create_qp)(struct ibv_pd *pd,
				    struct ibv_qp_init_attr *attr);
	struct ibv_qp *(*create_qp_ex)(struct ibv_context *context,
				       struct ibv_qp_init_attr_ex *attr);
	struct ibv_qp *(*open_qp)(struct ibv_context *context,
				  struct ibv_qp_open_attr *attr);
	int (*modify_qp)(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask);
	int (*query_qp)(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask,
			struct ibv_qp_init_attr *init);
	int (*destroy_qp)(struct ibv_qp *qp);
	int (*post_send)(struct ibv_qp *qp, struct ibv_send_wr *wr,
			 struct ibv_send_wr **bad_wr);
	int (*post_recv)(struct ibv_qp *qp, struct ibv_recv_wr *wr,
			 struct ibv_recv_wr **bad_wr);
	int (*attach_mcast)(struct ibv_qp *qp, const union ibv_gid *gid,
			    uint16_t lid);
	int (*detach_mcast)(struct ibv_qp *qp, const union ibv_gid *gid,
			    uint16_t lid);
};

struct abi_match {
	const void *data;
	uint64_t driver_id;
	uint16_t pci_vendor;
	uint16_t pci_device;
	uint8_t kind; /* zero ends a table */
};

#define ABI_MATCH_PCI(vendor, device)                                     \
	{                                                                 \
		.kind = 1, .pci_vendor = (vendor), .pci_device = (device) \
	}
#define ABI_MATCH_DRIVER_ID(id)              \
	{                                    \
		.kind = 3, .driver_id = (id) \
	}

/* Exported under a public version, but declared in a private header. */
int ibv_dontfork_range(void *base, size_t size);
int ibv_dofork_range(void *base, size_t size);

#endif
