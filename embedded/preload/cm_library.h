/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What the hooks in front of librdmacm's own functions share. */
#ifndef MFHCA_EMBEDDED_PRELOAD_CM_LIBRARY_H
#define MFHCA_EMBEDDED_PRELOAD_CM_LIBRARY_H

#include <errno.h>

#include "librdmacm.h"
#include "preload.h"

/* Returns NULL if no library that is loaded has the function. */
void *find_in_librdmacm(void *_Atomic *known, const char *name,
			const void *hook);

/* Calls the function that the hook @name stands in front of. */
#define LIBRDMACM(name, ...)                                                   \
	({                                                                     \
		static void *_Atomic known;                                    \
		typeof(&(name)) real = find_in_librdmacm(&known, #name, name); \
                                                                               \
		real ? real(__VA_ARGS__) : (errno = ENOSYS, -1);               \
	})

/* Writes a line, if this process is in a fabric. It leaves errno alone. */
void explain_cm_call(const char *format, ...)
	__attribute__((format(printf, 1, 2)));

/* cm_refusals.c */
int rdma_bind_addr(struct rdmacm_id *id, struct sockaddr *address);
int rdma_resolve_addr(struct rdmacm_id *id, struct sockaddr *source,
		      struct sockaddr *destination, int timeout_ms);
int rdma_resolve_route(struct rdmacm_id *id, int timeout_ms);
int rdma_create_qp(struct rdmacm_id *id, struct ibv_pd *pd,
		   struct ibv_qp_init_attr *attr);
int rdma_create_qp_ex(struct rdmacm_id *id, struct ibv_qp_init_attr_ex *attr);
int rdma_connect(struct rdmacm_id *id, struct rdmacm_conn_param *param);
int rdma_accept(struct rdmacm_id *id, struct rdmacm_conn_param *param);
int rdma_establish(struct rdmacm_id *id);
int rdma_disconnect(struct rdmacm_id *id);
int rdma_get_request(struct rdmacm_id *listener, struct rdmacm_id **id);
int rdma_join_multicast(struct rdmacm_id *id, struct sockaddr *address,
			void *context);
int rdma_leave_multicast(struct rdmacm_id *id, struct sockaddr *address);

/* cm_acks.c */
int rdma_get_cm_event(void *channel, struct rdmacm_event **event);
int rdma_ack_cm_event(struct rdmacm_event *event);
int rdma_destroy_id(struct rdmacm_id *id);
int rdma_migrate_id(struct rdmacm_id *id, void *channel);

#endif
