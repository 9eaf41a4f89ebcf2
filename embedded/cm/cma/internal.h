/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What the files of the CM abstraction share. */
#ifndef MFHCA_EMBEDDED_CM_CMA_INTERNAL_H
#define MFHCA_EMBEDDED_CM_CMA_INTERNAL_H

#include "cma.h"

/* id.c */
void cma_free_id(struct cma_id *id);
void cma_set_endpoint(struct cma_id *id, const struct endpoint *endpoint);
void cma_explain(const struct cma_id *id, enum card_debug_flag topic,
		 const char *format, ...) __attribute__((format(printf, 3, 4)));
void cma_report(struct cma_id *id, enum cma_event_type type, int status);
/* The first use settles it. */
u32 cma_qkey(struct cma_id *id);

/* bind.c */
void cma_unbind(struct cma_id *id);
/* Binds an idle id, and keeps others from sharing the address. */
int cma_bind_listener(struct cma_id *id);
/*
 * Gives each listener for @service_id on @device in turn, from NULL on. They
 * are those of @netns, or with NULL those of any that listen by GID.
 */
struct cma_id *cma_next_listener(struct cma_id *previous, u64 service_id,
				 const struct ib_device *device,
				 const struct netns *netns);

/* resolve.c. Has another try, for an id that is CMA_RESOLVING. */
void cma_resolve_again(struct cma_id *id);

/* fault.c. Counts a connect or an accept; true if it is to come to nothing. */
bool cma_choose_fault(struct cma_id *id);
/* Call after such a one, and once a connection is established. */
void cma_start_fault(struct cma_id *id);

/* connect.c. The context is a struct cma_id. */
ib_cm_handler cma_handle_cm_event;

/* listen.c */
ib_cm_request_handler cma_handle_request;
/* Looks again at the requests for @service_id that are being held. */
void cma_offer_held_requests(u64 service_id);

#endif
