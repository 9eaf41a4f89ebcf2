/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * A user process, with as much of the RDMA core and of a provider as it takes
 * to call the driver. A NULL process stands for the kernel.
 */
#ifndef MFHCA_TESTS_DRIVER_PROCESS_H
#define MFHCA_TESTS_DRIVER_PROCESS_H

#include <rdma/mlx4-abi.h>
#include <rdma/mthca-abi.h>

#include "verbs/verbs.h"

#define RING_SIZE (1024 * 1024)

/* The driver's part of a command, in either ABI. */
union request {
	struct mthca_create_cq cq;
	struct mthca_create_srq srq;
	struct mthca_create_qp qp;
	struct mthca_resize_cq resize;
	struct mlx4_ib_create_cq cx_cq;
	struct mlx4_ib_create_qp cx_qp;
	struct mlx4_ib_resize_cq cx_resize;
};

struct process {
	struct mm_struct mm;
	struct uverbs_attr_bundle bundle;
	union {
		struct mthca_alloc_ucontext_resp context;
		struct mlx4_ib_alloc_ucontext_resp cx_context;
		u32 number;
	} reply;
	bool reply_faults;
	struct ib_pd *pd;
	/* All its queues share these, as none of them carries traffic. */
	char *memory;
	struct ib_mr *ring;
	char *records; /* a page for each of the UAR context's */
};

extern struct process *self;

struct process *process_open(void);
void process_close(struct process *process);

/* Makes @process the caller, with this as the driver's part of its command. */
struct ib_udata *call_from(struct process *process, const void *request,
			   size_t size);

/* Requests that are valid. The n-th of a kind has records of its own. */
#define cq_request(process, n)	chip->cq_request(process, n)
#define srq_request(process, n) chip->srq_request(process, n)
#define qp_request(process, n)	chip->qp_request(process, n)

/* All that create return an ERR_PTR on failure. */
struct ib_ucontext *alloc_context(struct process *process);
struct ib_pd *alloc_pd(struct process *process);
struct ib_mr *register_memory(struct process *process, struct ib_pd *pd,
			      const void *start, u64 length, u64 iova,
			      int access);
struct ib_cq *create_cq(struct process *process, unsigned int cqe,
			const union request *request);
struct ib_srq *create_srq(struct process *process, struct ib_pd *pd,
			  struct ib_srq_init_attr *init,
			  const union request *request);
struct ib_qp *create_qp(struct process *process, struct ib_pd *pd,
			struct ib_qp_init_attr *init,
			const union request *request);

struct ib_xrcd *alloc_xrcd(void);
struct ib_mw *alloc_mw(struct ib_pd *pd, enum ib_mw_type type);
int move_cq(struct ib_cq *cq, int cqe, union request request);

void dealloc_xrcd(struct ib_xrcd *xrcd);
void dealloc_mw(struct ib_mw *mw);
void dealloc_context(struct ib_ucontext *context);
void dealloc_pd(struct ib_pd *pd);
void deregister(struct ib_mr *mr);
void destroy_cq(struct ib_cq *cq);
void destroy_srq(struct ib_srq *srq);
void destroy_qp(struct ib_qp *qp);

/* A small QP's attributes. */
struct ib_qp_init_attr qp_init(enum ib_qp_type type, struct ib_cq *cq);
/* Attributes for entering @state from the one before, and their mask. */
int attributes_for(struct ib_qp *qp, enum ib_qp_state state,
		   struct ib_qp_attr *attr);
/* Takes a QP from RESET to @state, connected to itself. */
void bring_to(struct ib_qp *qp, enum ib_qp_state state);
int set_state(struct ib_qp *qp, enum ib_qp_state state);

/* Takes a QP of the kernel's from RESET to error, with @count receives. */
void flush_receives(struct ib_qp *qp, u32 count);
/* Has a QP of the kernel's write @length bytes, from address zero to zero. */
void post_write(struct ib_qp *qp, u32 lkey, u32 rkey, u32 length);

#define made(call)                                                           \
	({                                                                   \
		typeof(call) made_object = (call);                           \
		assert_int_equal(                                            \
			IS_ERR(made_object) ? -PTR_ERR(made_object) : 0, 0); \
		made_object;                                                 \
	})
#define assert_refused(call, error) assert_int_equal(PTR_ERR(call), -(error))

#endif
