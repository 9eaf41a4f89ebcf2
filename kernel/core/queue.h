/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Completion queues, shared receive queues and queue pairs. */
#ifndef MFHCA_CORE_QUEUE_H
#define MFHCA_CORE_QUEUE_H

#include <mfhca/queue/layout.h>

#include "core/cmd.h"
#include "core/mr.h"

/* Which of a queue's doorbell records is which. */
enum {
	MFHCA_CQ_CONSUMER_RECORD = 0,
	MFHCA_CQ_ARM_RECORD = 1,
	MFHCA_QP_SEND_RECORD = 0,
	MFHCA_QP_RECEIVE_RECORD = 1,
	MFHCA_SRQ_RECORD = 0,
	MFHCA_MAX_RECORDS = 2,
};

enum mfhca_queue_kind {
	MFHCA_KIND_CQ,
	MFHCA_KIND_SRQ,
	MFHCA_KIND_QP,
	MFHCA_KIND_SENDER, /* a QP with no receive queue of its own */
};

/* The memory that a process offers for a queue. Only @uar can be trusted. */
struct mfhca_user_queue {
	struct mfhca_uar *uar;

	/* InfiniHost. */
	u32 lkey;
	u32 pdn; /* a CQ's only */
	struct mfhca_user_record records[MFHCA_MAX_RECORDS];

	/* ConnectX. */
	u64 ring_address, record_address;
	u8 log_sq_entries, log_sq_stride;
	bool no_prefetch;
};

/* What the three kinds have in common. */
struct mfhca_queue {
	struct mfhca_object object;
	struct mfhca_pool *pool;
	struct mfhca_uar *uar;
	u32 pdn;
	struct mfhca_ring ring;
	unsigned int record_count;
	struct mfhca_record records[MFHCA_MAX_RECORDS];
};

struct mfhca_queue_spec {
	enum mfhca_queue_kind kind;
	struct mfhca_pool *pool;
	struct mfhca_zone *zone; /* or NULL, to claim @number */
	u32 number;
	const struct mfhca_pd *pd; /* NULL for a CQ, which verbs give none */
	size_t size;
	u32 access;
};

struct mfhca_record_ops {
	int (*get)(struct mfhca_dev *dev, struct mfhca_queue *queue,
		   enum mfhca_queue_kind kind,
		   const struct mfhca_user_queue *user);
	/* Also after a get that failed. */
	void (*put)(struct mfhca_dev *dev, struct mfhca_queue *queue);
};

struct mfhca_cq {
	struct ib_cq ib;
	struct mfhca_queue queue;
	struct mutex resize_lock;
	u32 events; /* completion events so far */
	u32 vector;
	bool timestamps;
};

struct mfhca_xrcd {
	struct ib_xrcd ib;
	u32 number;
	/* The device wants these of every QP, though a target uses neither. */
	struct mfhca_pd pd;
	struct mfhca_cq cq;
};

struct mfhca_srq {
	struct ib_srq ib;
	struct mfhca_queue queue;
	struct mfhca_queue_layout layout;
	struct mutex resize_lock; /* for the ring, its layout and max_wr */
	u32 max_wr, max_sge;
	const struct mfhca_xrcd *xrcd; /* NULL for a basic one, as is the CQ */
	const struct mfhca_cq *cq;
};

/* The QP attributes that the driver needs just as they were set. */
struct mfhca_qp_settings {
	/* The device may since have left it, on error. */
	enum ib_qp_state state;
	u32 port;
	int access;
	u8 reads_sent, reads_served;
	u16 pkey_index;
	u32 qkey;
};

struct mfhca_qp {
	struct ib_qp ib;
	struct mfhca_queue queue;
	const struct mfhca_cq *send_cq, *recv_cq; /* never NULL */
	const struct mfhca_xrcd *xrcd; /* a target's */
	enum mfhca_transport transport;
	bool has_rq, blocks_loopback, no_prefetch;
	enum ib_sig_type signaling;
	struct mfhca_queue_layout rq, sq;
	struct ib_qp_cap cap;
	struct mutex lock; /* for transitions and the settings */
	struct mfhca_qp_settings settings;
};

/* A transition that has been validated. */
struct mfhca_transition {
	enum mfhca_opcode opcode;
	const struct ib_qp_attr *attr;
	int mask;
	struct mfhca_qp_settings next;
};

/*
 * Wherever there is a @user, NULL makes a queue of the kernel's. The caller
 * has filled in the object's @ib, as the RDMA core does.
 *
 * This gets any queue its ring, number, contexts and records, or none of them.
 */
int mfhca_queue_reserve(struct mfhca_dev *dev, struct mfhca_queue *queue,
			const struct mfhca_queue_spec *spec,
			const struct mfhca_user_queue *user);
/* Hands the queue to the device and publishes it, or else releases it. */
int mfhca_queue_enable(struct mfhca_dev *dev, struct mfhca_queue *queue,
		       enum mfhca_opcode opcode,
		       const struct mfhca_context *context);
/* For a published queue that the device has let go of. */
void mfhca_queue_destroy(struct mfhca_dev *dev, struct mfhca_queue *queue);

int mfhca_cq_create(struct mfhca_dev *dev, struct mfhca_cq *cq,
		    const struct ib_cq_init_attr *attr,
		    const struct mfhca_user_queue *user);
/* The size of a ring for @cqe completions, or a negative errno. */
int mfhca_cq_entries(const struct mfhca_dev *dev, u32 cqe);
/*
 * Has the device go on in @ring. The caller holds the resize lock, and then
 * puts the ring in the place of the CQ's.
 */
int mfhca_cq_redirect(struct mfhca_dev *dev, struct mfhca_cq *cq,
		      const struct mfhca_ring *ring, u32 entries);
/* Moves a process's CQ to another ring. The process copies the CQEs. */
int mfhca_cq_resize(struct mfhca_dev *dev, struct mfhca_cq *cq, int cqe,
		    const struct mfhca_user_queue *user);
/* Holds an event back for @count completions or @period microseconds. */
int mfhca_cq_moderate(struct mfhca_dev *dev, struct mfhca_cq *cq, u16 count,
		      u16 period);
/* Counts a completion event, and passes it on. */
void mfhca_cq_notify(struct mfhca_cq *cq);
void mfhca_cq_destroy(struct mfhca_dev *dev, struct mfhca_cq *cq);

int mfhca_xrcd_alloc(struct mfhca_dev *dev, struct mfhca_xrcd *xrcd);
void mfhca_xrcd_free(struct mfhca_dev *dev, struct mfhca_xrcd *xrcd);

int mfhca_srq_create(struct mfhca_dev *dev, struct mfhca_srq *srq,
		     struct ib_srq_init_attr *init,
		     const struct mfhca_user_queue *user);
/* Only a resize needs @user, and uses its ring only if the old is too short. */
int mfhca_srq_modify(struct mfhca_dev *dev, struct mfhca_srq *srq,
		     const struct ib_srq_attr *attr, int mask,
		     const struct mfhca_user_queue *user);
int mfhca_srq_query(struct mfhca_dev *dev, struct mfhca_srq *srq,
		    struct ib_srq_attr *attr);
void mfhca_srq_destroy(struct mfhca_dev *dev, struct mfhca_srq *srq);

/* Tells the device which QPs are the ports' QP0 and QP1, or that none is. */
int mfhca_special_qps_enable(struct mfhca_dev *dev);
void mfhca_special_qps_disable(struct mfhca_dev *dev);

int mfhca_qp_create(struct mfhca_dev *dev, struct mfhca_qp *qp,
		    struct ib_qp_init_attr *init,
		    const struct mfhca_user_queue *user);
int mfhca_qp_modify(struct mfhca_dev *dev, struct mfhca_qp *qp,
		    const struct ib_qp_attr *attr, int mask);
int mfhca_qp_query(struct mfhca_dev *dev, struct mfhca_qp *qp,
		   struct ib_qp_attr *attr, struct ib_qp_init_attr *init);
/* Takes the QP back from the device, which cannot fail. */
void mfhca_qp_reset(struct mfhca_dev *dev, struct mfhca_qp *qp);
void mfhca_qp_notify(struct ib_qp *qp, enum ib_event_type type);
void mfhca_qp_destroy(struct mfhca_dev *dev, struct mfhca_qp *qp);

static inline bool mfhca_queue_is_kernel(const struct mfhca_queue *queue)
{
	return queue->ring.buf.blocks;
}

#define to_mfhca_cq(p)	 container_of(p, struct mfhca_cq, ib)
#define to_mfhca_srq(p)	 container_of(p, struct mfhca_srq, ib)
#define to_mfhca_qp(p)	 container_of(p, struct mfhca_qp, ib)
#define to_mfhca_xrcd(p) container_of(p, struct mfhca_xrcd, ib)

#endif
