/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The provider's objects. Each starts with what libibverbs hands out. */
#ifndef MFHCA_PROVIDER_MFHCA_H
#define MFHCA_PROVIDER_MFHCA_H

#include <stdatomic.h>
#include <stdlib.h>

#include <mfhca/hw/extensions.h>

#include "provider.h"
#include "records.h"

/* Last, as libibverbs' private header has a LIST_HEAD() too. */
#undef LIST_HEAD
#include <sys/queue.h>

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
	LIST_HEAD(, mfhca_av_page) av_pages; /* Tavor's that have room */
	struct mfhca_pd *base; /* this and the rest in a parent domain only */
	struct mfhca_td *td;
	struct mfhca_allocator allocator;
};

/* A register that takes a whole WQE, in each of its halves in turn. */
struct mfhca_blueflame {
	struct mfhca_lock lock;
	void *page;
	__u32 size; /* of a half; zero if there is none */
	__u32 offset;
};

/* Indexed by a number's low bits. Polling reads it without a lock. */
struct mfhca_table {
	void **slots;
	__u32 mask;
};

#define MFHCA_PORTS 2

/* All zero until an address handle has needed it. */
struct mfhca_port {
	unsigned int gids;
	bool is_ethernet;
	struct ibv_global_route route; /* the last that the kernel has passed */
	struct mfhca_route_validity validity;
};

struct mfhca_context {
	struct ibv_context ibv;
	const struct mfhca_provider_chip *chip;
	struct mfhca_uar uar;
	struct mfhca_blueflame blueflame;
	const __be32 *clock; /* a register in a mapped page, or NULL */
	bool use_write; /* for commands, as there is no ioctl */
	struct ibv_device_attr limits;
	__u32 extensions; /* enum mfhca_extension: the software card's alone */
	__u32 cqe_size;
	struct mfhca_pd cq_pd; /* of the CQs' rings */
	struct mfhca_records records;
	struct mfhca_table qps, xrc_srqs;
	/* Keeps a reused number out of a table until its last owner is gone. */
	pthread_mutex_t tables_mutex;
	pthread_mutex_t av_mutex; /* for the ports, and each PD's av_pages */
	struct mfhca_port ports[MFHCA_PORTS];
	atomic_int address_handles;
};

struct mfhca_xrcd {
	struct ibv_xrcd ibv;
	__u32 handle;
};

struct mfhca_ah {
	struct ibv_ah ibv;
	struct mfhca_av av; /* or what a WQE carries in its place */
	struct mfhca_av_page *page; /* these two are Tavor's */
	__u32 slot;
};

/* On an InfiniHost it is a region, which starts at address zero. */
struct mfhca_ring_memory {
	struct mfhca_buffer buffer;
	struct ibv_mr mr;
};

/* A queue may lack either record, and a CQ has no ids. */
struct mfhca_queue_memory {
	struct mfhca_ring_memory ring;
	struct mfhca_record up; /* for arming, or for sends */
	struct mfhca_record down; /* for consuming, or for receives */
	__u64 *ids; /* of its requests, for the host alone */
	struct mfhca_buffer id_buffer; /* unless they follow the ring */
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
	__u64 timestamp; /* likewise */
	/* Copies of the context's, to spare the fast path a load. */
	struct mfhca_uar uar;
	struct mfhca_table qps;

	enum mfhca_path path;
	struct mfhca_pd *parent_domain; /* or NULL */
	struct mfhca_queue_memory memory;
	/* The path's own, while those in @ex are for fault rules. */
	int (*start_poll)(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr);
	int (*next_poll)(struct ibv_cq_ex *cq);
};

struct mfhca_srq {
	struct ibv_srq ibv;
	int (*post)(struct ibv_srq *srq, struct ibv_recv_wr *wr,
		    struct ibv_recv_wr **bad_wr);
	enum mfhca_path path;
	struct mfhca_lock lock; /* taken inside a CQ's */
	struct mfhca_shared_rq queue;

	__u32 first_parked; /* see srq_resize.c */
	struct mfhca_cq *xrc_cq; /* or NULL */
	struct mfhca_queue_memory memory;
};

struct mfhca_qp {
	union abi_qp verbs;
	int (*post_send)(struct ibv_qp *qp, struct ibv_send_wr *wr,
			 struct ibv_send_wr **bad_wr);
	int (*post_recv)(struct ibv_qp *qp, struct ibv_recv_wr *wr,
			 struct ibv_recv_wr **bad_wr);
	struct mfhca_uar uar;
	/* By ibv_wr_opcode; zero for those that the QP lacks. */
	__u8 wqe_opcodes[IBV_WR_SEND_WITH_INV + 1];
	__u16 missing_verbs; /* a bit for each that only its chip lacks */

	struct mfhca_lock sq_lock;
	struct mfhca_sq sq;
	/* Between ibv_wr_start() and ibv_wr_complete(). */
	struct mfhca_draft draft; /* open if it has a WQE */
	int batch_error;

	/* These keep the two queues in different cache lines. */
	enum mfhca_path path;
	struct ibv_qp_cap cap;
	struct mfhca_queue_memory memory; /* but for an XRC target */

	struct mfhca_lock rq_lock;
	struct mfhca_wq rq;
	/* The path's own, while the one in @verbs is for fault rules. */
	int (*wr_complete)(struct ibv_qp_ex *qp);
};

#define MFHCA_DOWNCAST(name, public)                                        \
	static inline struct mfhca_##name *to_##name(struct public *object) \
	{                                                                   \
		return (struct mfhca_##name *)object;                       \
	}

MFHCA_DOWNCAST(context, ibv_context)
MFHCA_DOWNCAST(td, ibv_td)
MFHCA_DOWNCAST(pd, ibv_pd)
MFHCA_DOWNCAST(xrcd, ibv_xrcd)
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

static __always_inline void **mfhca_slot(const struct mfhca_table *table,
					 __u32 number)
{
	return &table->slots[number & table->mask];
}

/* The part of a command that only the kernel's driver reads. */
struct mfhca_driver_request {
	__u64 words[4];
	size_t size;
};

/* What differs between chips outside the fast path. */
struct mfhca_provider_chip {
	enum mfhca_path path;
	const struct mfhca_ring_ops *rings;
	__u32 record_types; /* a bit for each enum arbel_record_type */
	bool tags_records;
	bool rings_are_regions;
	bool sets_send_limits; /* or else the kernel does */
	bool has_xrc;
	__u32 create_flags; /* of a QP */

	/* For creating a queue. Only a QP has an @sq. */
	struct mfhca_driver_request (*describe_queue)(
		const struct mfhca_queue_memory *memory,
		const struct mfhca_queue_layout *sq);
	struct mfhca_driver_request (*describe_resize)(
		const struct mfhca_ring_memory *ring);
	/* Sets the limits of a send's data to what a WQE of @size holds. */
	void (*limit_sends)(enum mfhca_transport transport, __u32 size,
			    struct ibv_qp_cap *cap);
	/* Completes a vector that has what all chips have in common. */
	int (*finish_ah)(struct mfhca_ah *ah, struct ibv_pd *pd,
			 const struct ibv_ah_attr *attr);
};

static inline enum mfhca_path mfhca_choose_path(struct ibv_context *ibv,
						bool single_threaded)
{
	struct mfhca_context *context = to_context(ibv);

	return context->chip->path | (context->uar.hooks ? MFHCA_HOSTED : 0) |
	       (single_threaded ? 0 : MFHCA_LOCKED);
}

/* chips.c. Also learns the chip, and the sizes of the context's tables. */
int mfhca_get_context(struct mfhca_context *context, size_t *record_bytes);

/* query.c */
int mfhca_query_device_ex(struct ibv_context *context,
			  const struct ibv_query_device_ex_input *input,
			  struct ibv_device_attr_ex *attr, size_t size);
int mfhca_query_port(struct ibv_context *context, uint8_t port,
		     struct ibv_port_attr *attr);
int mfhca_find_clock(struct ibv_context *context, __u32 *offset);
int mfhca_query_rt_values(struct ibv_context *context,
			  struct ibv_values_ex *values);

/* domain.c */
int mfhca_init_pd(struct ibv_context *context, struct mfhca_pd *pd);
struct ibv_pd *mfhca_alloc_pd(struct ibv_context *context);
struct ibv_pd *mfhca_alloc_parent_domain(
	struct ibv_context *context, struct ibv_parent_domain_init_attr *attr);
int mfhca_dealloc_pd(struct ibv_pd *pd);
struct ibv_td *mfhca_alloc_td(struct ibv_context *context,
			      struct ibv_td_init_attr *attr);
int mfhca_dealloc_td(struct ibv_td *td);

/* xrc.c */
struct ibv_xrcd *mfhca_open_xrcd(struct ibv_context *context,
				 struct ibv_xrcd_init_attr *attr);
int mfhca_close_xrcd(struct ibv_xrcd *xrcd);
struct ibv_qp *mfhca_open_qp(struct ibv_context *context,
			     struct ibv_qp_open_attr *attr);

/* mr.c */
struct ibv_mr *mfhca_reg_mr(struct ibv_pd *pd, void *start, size_t length,
			    uint64_t iova, int access);
int mfhca_rereg_mr(struct abi_mr *mr, int flags, struct ibv_pd *pd, void *start,
		   size_t length, int access);
int mfhca_advise_mr(struct ibv_pd *pd, enum ibv_advise_mr_advice advice,
		    uint32_t flags, struct ibv_sge *sges, uint32_t count);
int mfhca_dereg_mr(struct abi_mr *mr);
int mfhca_register_region(struct ibv_mr *mr, struct ibv_pd *pd, void *start,
			  size_t length, __u64 iova, int access, bool ordered);
int mfhca_deregister_region(struct ibv_mr *mr);
struct ibv_mw *mfhca_alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type);
int mfhca_bind_mw(struct ibv_qp *qp, struct ibv_mw *mw,
		  struct ibv_mw_bind *bind);
int mfhca_dealloc_mw(struct ibv_mw *mw);

/* queue_memory.c */
int mfhca_alloc_ring(struct mfhca_ring_memory *memory, struct mfhca_pd *pd,
		     size_t size, enum mfhca_resource resource,
		     const struct mfhca_allocator *allocator);
void mfhca_free_ring(struct mfhca_ring_memory *memory);
int mfhca_alloc_queue(struct mfhca_queue_memory *memory, struct mfhca_pd *pd,
		      size_t size, size_t ids, enum mfhca_resource resource,
		      const struct mfhca_allocator *allocator);
/* Call once the queue has its number. */
void mfhca_name_queue(struct mfhca_queue_memory *memory, __u32 number);
void mfhca_show_ids(const struct mfhca_queue_memory *memory,
		    enum mfhca_host_queue_kind kind, const struct mfhca_wq *wq);
void mfhca_free_queue(struct mfhca_queue_memory *memory);

/* ah.c */
struct ibv_ah *mfhca_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr);
int mfhca_destroy_ah(struct ibv_ah *ah);
int arbel_finish_ah(struct mfhca_ah *ah, struct ibv_pd *pd,
		    const struct ibv_ah_attr *attr);
int cx_finish_ah(struct mfhca_ah *ah, struct ibv_pd *pd,
		 const struct ibv_ah_attr *attr);

/* av_page.c */
int tavor_finish_ah(struct mfhca_ah *ah, struct ibv_pd *pd,
		    const struct ibv_ah_attr *attr);
void tavor_leave_av_page(struct mfhca_ah *ah);

/* cq.c */
struct ibv_cq *mfhca_create_cq(struct ibv_context *context, int capacity,
			       struct ibv_comp_channel *channel, int vector);
struct ibv_cq_ex *mfhca_create_cq_ex(struct ibv_context *context,
				     struct ibv_cq_init_attr_ex *attr);
int mfhca_resize_cq(struct ibv_cq *cq, int capacity);
int mfhca_modify_cq(struct ibv_cq *cq, struct ibv_modify_cq_attr *attr);
int mfhca_destroy_cq(struct ibv_cq *cq);
void mfhca_clean_cq(struct mfhca_cq *cq, __u32 owner, struct mfhca_srq *srq);

/* srq.c */
struct ibv_srq *mfhca_create_srq(struct ibv_pd *pd,
				 struct ibv_srq_init_attr *init);
struct ibv_srq *mfhca_create_srq_ex(struct ibv_context *context,
				    struct ibv_srq_init_attr_ex *init);
int mfhca_get_srq_num(struct ibv_srq *srq, uint32_t *number);
int mfhca_modify_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr, int mask);
int mfhca_query_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr);
int mfhca_destroy_srq(struct ibv_srq *srq);

/* qp.c */
struct ibv_qp *mfhca_create_qp(struct ibv_pd *pd,
			       struct ibv_qp_init_attr *attr);
struct ibv_qp *mfhca_create_qp_ex(struct ibv_context *context,
				  struct ibv_qp_init_attr_ex *attr);
/* With no queues, and unknown to the kernel. */
struct mfhca_qp *mfhca_alloc_qp(struct ibv_context *context,
				const struct ibv_qp_init_attr_ex *attr);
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

/* inject.c. Has each of the verbs ask embedded mode's fault rules. */
void mfhca_allow_faults(struct mfhca_provider *provider);

/* The fast path: poll.c, post.c and wr.c. */
void mfhca_land_unpolled(struct mfhca_cq *cq);
void mfhca_choose_cq_ops(struct mfhca_cq *cq, enum mfhca_path path);
void mfhca_choose_srq_ops(struct mfhca_srq *srq, enum mfhca_path path);
void mfhca_choose_qp_ops(struct mfhca_qp *qp, enum mfhca_path path);
void mfhca_choose_wr_ops(struct mfhca_qp *qp, enum mfhca_path path);

#endif
