/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What the files of the CM abstraction share. */
#ifndef MFHCA_EMBEDDED_CM_CMA_INTERNAL_H
#define MFHCA_EMBEDDED_CM_CMA_INTERNAL_H

#include "cma.h"

/* id.c */
void cma_free_id(struct cma_id *id);
void cma_set_endpoint(struct cma_id *id, const struct endpoint *endpoint);
void cma_report(struct cma_id *id, enum cma_event_type type, int status);
/* The first use settles it. */
u32 cma_qkey(struct cma_id *id);

/* log.c. Each writes a line for the id's owner. */
void cma_explain(const struct cma_id *id, enum card_debug_flag topic,
		 const char *format, ...) __attribute__((format(printf, 3, 4)));
/* For an error event that the id is about to get. */
void cma_explain_event(const struct cma_id *id, enum cma_event_type type,
		       int status, const char *format, ...)
	__attribute__((format(printf, 4, 5)));
bool cma_share_terminal(const struct cma_id *one, const struct cma_id *other);

/* bind.c */
void cma_unbind(struct cma_id *id);
/* Binds an idle id, and keeps others from sharing the address. */
int cma_bind_listener(struct cma_id *id);
/* The newest such id that is bound to @service_id, or NULL. */
const struct cma_id *cma_find_bound(const struct netns *netns, u64 service_id,
				    enum cma_state state);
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

/* waits.c. Each has a line written if the id's message stays unanswered. */
void cma_watch_sent_request(struct cma_id *id);
void cma_watch_received_request(struct cma_id *id);
void cma_watch_received_reply(struct cma_id *id);
void cma_explain_silence(const struct cma_id *id, const char *what);

/* rejections.c. For a REJ, or a SIDR_REP that refuses, which @id has got. */
void cma_explain_rejection(const struct cma_id *id,
			   const struct ib_cm_event *event);
/*
 * For a request that no listener of @netns takes, and that is about to be
 * refused with @status. @sender is NULL if that is on another host.
 */
void cma_explain_lack_of_listener(struct cma_id *sender,
				  const struct netns *netns,
				  const struct ib_cm_request *request,
				  int status);

/* connect.c. The context is a struct cma_id. */
ib_cm_handler cma_handle_cm_event;

/* listen.c */
ib_cm_request_handler cma_handle_request;
/* Looks again at the requests for @service_id that are being held. */
void cma_offer_held_requests(u64 service_id);

#endif
