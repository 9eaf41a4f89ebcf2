/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The provider's objects. Each starts with the one that libibverbs hands out.
 */
#ifndef MFHCA_PROVIDER_MFHCA_H
#define MFHCA_PROVIDER_MFHCA_H

#include <stdatomic.h>
#include <stdlib.h>

#include <mfhca/queue/cq.h>
#include <mfhca/queue/send.h>

#include "abi/abi.h"
#include "records.h"

struct mfhca_td {
	struct ibv_td ibv;
	atomic_uint users;
};

/* A protection domain, or a parent domain that stands for one. */
struct mfhca_pd {
	struct ibv_pd ibv;
	__u32 pdn;
	/* The kernel cannot count address handles or parent domains. */
	atomic_uint users;
	struct mfhca_pd *base; /* this and the rest in a parent domain only */
	struct mfhca_td *td;
	struct mfhca_allocator allocator;
};

struct mfhca_context {
	struct ibv_context ibv;
	struct mfhca_uar uar;
	bool use_write; /* for commands, as there is no ioctl */
	struct ibv_device_attr limits;
	struct mfhca_pd cq_pd; /* of the CQs' rings */
	struct mfhca_records records;
	/* Indexed by a QP number's low bits. Polling reads it without a lock.
	 */
	struct mfhca_qp **qps;
	__u32 qpn_mask;
	/* Keeps a reused number out of the table until its last owner is gone.
	 */
	pthread_mutex_t qps_mutex;
};

struct mfhca_ah {
	struct ibv_ah ibv;
	struct mfhca_av av;
};

/* A queue's buffer, registered as a region that starts at address zero. */
struct mfhca_ring_memory {
	struct mfhca_buffer buffer;
	struct ibv_mr mr;
};

struct mfhca_cq {
	union {
		struct ibv_cq ibv;
		struct ibv_cq_ex ex;
	};
	typeof(ibv_poll_cq) *poll;
	typeof(ibv_req_notify_cq) *arm;
	struct mfhca_lock lock;
	struct mfhca_cq_ring ring;
	struct ibv_wc current; /* between ibv_start_poll() and ibv_end_poll() */
	/* Copies of the context's, to spare the fast path a load. */
	struct mfhca_uar uar;
	struct mfhca_qp **qps;
	__u32 qpn_mask;

	struct mfhca_pd *parent_domain; /* or NULL */
	struct mfhca_ring_memory memory;
	struct mfhca_record consumer_record, arm_record;
};

struct mfhca_srq {
	struct ibv_srq ibv;
	typeof(ibv_post_srq_recv) *post;
	enum mfhca_path path;
	struct mfhca_lock lock; /* taken inside a CQ's */
	struct mfhca_shared_rq queue;

	struct mfhca_ring_memory memory;
	struct mfhca_buffer ids;
	struct mfhca_record record;
};

struct mfhca_qp {
	union abi_qp verbs;
	typeof(ibv_post_send) *post_send;
	typeof(ibv_post_recv) *post_recv;
	struct mfhca_uar uar;
	__u32 opcodes; /* a bit for each ibv_wr_opcode that the transport has */

	struct mfhca_lock sq_lock;
	struct mfhca_sq sq;
	/* Between ibv_wr_start() and ibv_wr_complete(). */
	struct mfhca_draft draft; /* open if it has a WQE */
	int batch_error;

	/* These keep the two queues in different cache lines. */
	struct mfhca_ring_memory memory;
	struct mfhca_buffer ids;
	struct mfhca_record send_record, receive_record;

	struct mfhca_lock rq_lock;
	struct mfhca_wq rq;
};

#define MFHCA_DOWNCAST(name, public)                                        \
	static inline struct mfhca_##name *to_##name(struct public *object) \
	{                                                                   \
		return (struct mfhca_##name *)object;                       \
	}

MFHCA_DOWNCAST(context, ibv_context)
MFHCA_DOWNCAST(td, ibv_td)
MFHCA_DOWNCAST(pd, ibv_pd)
MFHCA_DOWNCAST(ah, ibv_ah)
MFHCA_DOWNCAST(cq, ibv_cq)
MFHCA_DOWNCAST(srq, ibv_srq)
MFHCA_DOWNCAST(qp, ibv_qp)

/* Ends a create that has failed. @object may be NULL. */
static inline void *mfhca_refuse(void *object, int err)
{
	free(object);
	errno = err;
	return NULL;
}

static __always_inline bool mfhca_has_opcode(const struct mfhca_qp *qp,
					     enum ibv_wr_opcode opcode)
{
	return (unsigned int)opcode < 32 && qp->opcodes >> opcode & 1;
}

/* Announces the WQEs that have been linked since the last call. */
static __always_inline void mfhca_ring_sq(struct mfhca_qp *qp,
					  enum mfhca_path path)
{
	while (arbel_sq_doorbell_due(&qp->sq))
		mfhca_ring_doorbell(&qp->uar, IH_UAR_SEND,
				    arbel_sq_next_doorbell(&qp->sq), path);
}

/* query.c */
int mfhca_query_device_ex(struct ibv_context *context,
			  const struct ibv_query_device_ex_input *input,
			  struct ibv_device_attr_ex *attr, size_t size);
int mfhca_query_device(struct ibv_context *context,
		       struct ibv_device_attr *attr);
int mfhca_query_port(struct ibv_context *context, uint8_t port,
		     struct ibv_port_attr *attr);

/* domain.c */
int mfhca_init_pd(struct ibv_context *context, struct mfhca_pd *pd);
typeof(ibv_alloc_pd) mfhca_alloc_pd;
typeof(ibv_alloc_parent_domain) mfhca_alloc_parent_domain;
typeof(ibv_dealloc_pd) mfhca_dealloc_pd;
typeof(ibv_alloc_td) mfhca_alloc_td;
typeof(ibv_dealloc_td) mfhca_dealloc_td;

/* mr.c */
typeof(ibv_reg_mr_iova) mfhca_reg_mr;
typeof(ibv_dereg_mr) mfhca_dereg_mr;
int mfhca_alloc_ring(struct mfhca_ring_memory *memory, struct mfhca_pd *pd,
		     size_t size, enum mfhca_resource resource,
		     const struct mfhca_allocator *allocator);
void mfhca_free_ring(struct mfhca_ring_memory *memory);

/* ah.c */
typeof(ibv_create_ah) mfhca_create_ah;
typeof(ibv_destroy_ah) mfhca_destroy_ah;

/* cq.c */
struct ibv_cq *mfhca_create_cq(struct ibv_context *context, int capacity,
			       struct ibv_comp_channel *channel, int vector);
typeof(ibv_create_cq_ex) mfhca_create_cq_ex;
typeof(ibv_resize_cq) mfhca_resize_cq;
typeof(ibv_destroy_cq) mfhca_destroy_cq;
void mfhca_clean_cq(struct mfhca_cq *cq, __u32 qpn, struct mfhca_srq *srq);

/* srq.c */
typeof(ibv_create_srq) mfhca_create_srq;
typeof(ibv_modify_srq) mfhca_modify_srq;
typeof(ibv_query_srq) mfhca_query_srq;
typeof(ibv_destroy_srq) mfhca_destroy_srq;

/* qp.c */
typeof(ibv_create_qp) mfhca_create_qp;
typeof(ibv_create_qp_ex) mfhca_create_qp_ex;
typeof(ibv_destroy_qp) mfhca_destroy_qp;
void mfhca_reset_qp(struct mfhca_qp *qp);

/* qp_attr.c */
typeof(ibv_modify_qp) mfhca_modify_qp;
typeof(ibv_query_qp) mfhca_query_qp;
typeof(ibv_attach_mcast) mfhca_attach_mcast;
typeof(ibv_detach_mcast) mfhca_detach_mcast;

/* Arbel's fast path: poll.c, post.c and wr.c. */
void arbel_choose_cq_ops(struct mfhca_cq *cq, enum mfhca_path path);
void arbel_choose_srq_ops(struct mfhca_srq *srq, enum mfhca_path path);
void arbel_choose_qp_ops(struct mfhca_qp *qp, enum mfhca_path path);
void arbel_choose_wr_ops(struct mfhca_qp *qp, enum mfhca_path path);

#endif
