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
	int (*poll)(struct ibv_cq *cq, int limit, struct ibv_wc *wc);
	int (*arm)(struct ibv_cq *cq, int solicited_only);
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
	int (*post)(struct ibv_srq *srq, struct ibv_recv_wr *wr,
		    struct ibv_recv_wr **bad_wr);
	enum mfhca_path path;
	struct mfhca_lock lock; /* taken inside a CQ's */
	struct mfhca_shared_rq queue;

	struct mfhca_ring_memory memory;
	struct mfhca_buffer ids;
	struct mfhca_record record;
};

struct mfhca_qp {
	union abi_qp verbs;
	int (*post_send)(struct ibv_qp *qp, struct ibv_send_wr *wr,
			 struct ibv_send_wr **bad_wr);
	int (*post_recv)(struct ibv_qp *qp, struct ibv_recv_wr *wr,
			 struct ibv_recv_wr **bad_wr);
	struct mfhca_uar uar;
	/* By ibv_wr_opcode; zero for those that the transport lacks. */
	__u8 wqe_opcodes[IBV_WR_ATOMIC_FETCH_AND_ADD + 1];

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
struct ibv_pd *mfhca_alloc_pd(struct ibv_context *context);
struct ibv_pd *mfhca_alloc_parent_domain(
	struct ibv_context *context, struct ibv_parent_domain_init_attr *attr);
int mfhca_dealloc_pd(struct ibv_pd *pd);
struct ibv_td *mfhca_alloc_td(struct ibv_context *context,
			      struct ibv_td_init_attr *attr);
int mfhca_dealloc_td(struct ibv_td *td);

/* mr.c */
struct ibv_mr *mfhca_reg_mr(struct ibv_pd *pd, void *start, size_t length,
			    uint64_t iova, int access);
int mfhca_dereg_mr(struct ibv_mr *mr);
int mfhca_alloc_ring(struct mfhca_ring_memory *memory, struct mfhca_pd *pd,
		     size_t size, enum mfhca_resource resource,
		     const struct mfhca_allocator *allocator);
void mfhca_free_ring(struct mfhca_ring_memory *memory);

/* ah.c */
struct ibv_ah *mfhca_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr);
int mfhca_destroy_ah(struct ibv_ah *ah);

/* cq.c */
struct ibv_cq *mfhca_create_cq(struct ibv_context *context, int capacity,
			       struct ibv_comp_channel *channel, int vector);
struct ibv_cq_ex *mfhca_create_cq_ex(struct ibv_context *context,
				     struct ibv_cq_init_attr_ex *attr);
int mfhca_resize_cq(struct ibv_cq *cq, int capacity);
int mfhca_destroy_cq(struct ibv_cq *cq);
void mfhca_clean_cq(struct mfhca_cq *cq, __u32 qpn, struct mfhca_srq *srq);

/* srq.c */
struct ibv_srq *mfhca_create_srq(struct ibv_pd *pd,
				 struct ibv_srq_init_attr *init);
int mfhca_modify_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr, int mask);
int mfhca_query_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr);
int mfhca_destroy_srq(struct ibv_srq *srq);

/* qp.c */
struct ibv_qp *mfhca_create_qp(struct ibv_pd *pd,
			       struct ibv_qp_init_attr *attr);
struct ibv_qp *mfhca_create_qp_ex(struct ibv_context *context,
				  struct ibv_qp_init_attr_ex *attr);
int mfhca_destroy_qp(struct ibv_qp *qp);
void mfhca_reset_qp(struct mfhca_qp *qp);

/* qp_attr.c */
int mfhca_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask);
int mfhca_query_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask,
		   struct ibv_qp_init_attr *init);
int mfhca_attach_mcast(struct ibv_qp *qp, const union ibv_gid *gid,
		       uint16_t lid);
int mfhca_detach_mcast(struct ibv_qp *qp, const union ibv_gid *gid,
		       uint16_t lid);

/* Arbel's fast path: poll.c, post.c and wr.c. */
void arbel_choose_cq_ops(struct mfhca_cq *cq, enum mfhca_path path);
void arbel_choose_srq_ops(struct mfhca_srq *srq, enum mfhca_path path);
void arbel_choose_qp_ops(struct mfhca_qp *qp, enum mfhca_path path);
void arbel_choose_wr_ops(struct mfhca_qp *qp, enum mfhca_path path);

#endif
