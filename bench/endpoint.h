/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The verbs objects of a benchmark, on the first device's first port. */
#ifndef MFHCA_BENCH_ENDPOINT_H
#define MFHCA_BENCH_ENDPOINT_H

#include <infiniband/verbs.h>

#include "common.h"

#define DEPTH 128
#define ACCESS                                              \
	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | \
	 IBV_ACCESS_REMOTE_READ)

struct endpoint {
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	struct ibv_mr *mr;
	struct ibv_qp *qp;
};

struct ibv_pd *open_domain(void);
/* Makes a CQ and a QP, and registers @buffer. */
struct endpoint open_endpoint(struct ibv_pd *pd, void *buffer, size_t size);

struct ibv_qp_init_attr_ex qp_attributes(struct ibv_pd *pd, struct ibv_cq *cq,
					 uint32_t depth);
struct ibv_qp *create_qp(struct ibv_qp_init_attr_ex attr);
void connect_qp(struct ibv_qp *qp, uint32_t peer);

/* These use the start of the endpoint's buffer. A send is signalled. */
void post_receive(const struct endpoint *end, uint32_t size);
void post_send(const struct endpoint *end, uint32_t size);
/* Spins until @count requests have succeeded. */
void await_completions(struct ibv_cq *cq, unsigned long count);

#endif
