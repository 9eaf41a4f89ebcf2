/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What the command handlers of uverbs share. */
#ifndef MFHCA_EMBEDDED_RDMA_UOBJECT_H
#define MFHCA_EMBEDDED_RDMA_UOBJECT_H

#include <linux/slab.h>
#include <rdma/uverbs_ioctl.h>
#include <sys/queue.h>

#include "card/control.h"
#include "embedded.h"
#include "event_file.h"
#include "restrack.h"
#include "uverbs.h"

/* Initialises a member from its namesake in *from. */
#define SAME(member) .member = from->member

/* Both give -@error, and tell the calling program why. */
#define refuse(error, ...) (caller_log(CARD_EXPLAIN, __VA_ARGS__), -(error))
/* For what programs try in order to find out; only --verbose shows it. */
#define decline(error, ...) (caller_log(CARD_VERBOSE, __VA_ARGS__), -(error))

/* Says how to get a second port, if that is the @port which @device lacks. */
#define lacks_second_port(verb, device, port)                                  \
	((port) == 2 && (device)->phys_port_cnt == 1 &&                        \
	 refuse(EINVAL,                                                        \
		verb ": %s has no port 2; 'mfhca run --ports 2' gives it one", \
		(device)->name))

/* In the order in which a closing file destroys them. */
enum uobject_type {
	UOBJECT_AH,
	UOBJECT_MW,
	UOBJECT_QP,
	UOBJECT_SRQ,
	UOBJECT_CQ,
	UOBJECT_MR,
	UOBJECT_XRCD,
	UOBJECT_PD,
	UOBJECT_TYPES,
};

struct ib_uobject {
	enum uobject_type type;
	u32 handle;
	struct uverbs_file *file;
	void *object;
	u64 user_handle;
	struct restrack_entry resource;
	/* Events sent; once the object is destroyed, events read. */
	u32 async_events;
	u32 completion_events;
	struct event_file *channel; /* of a CQ */
	struct membership *groups; /* of a QP */

	/* An XRC domain's handle stays while objects that it made are left. */
	struct ib_uobject *domain;
	unsigned int dependents;
	LIST_ENTRY(ib_uobject) opened; /* among a receiving XRC QP's handles */
};

struct uverbs_file {
	struct ib_device *device;
	struct ib_ucontext *context;
	struct restrack_entry resource; /* of the context */
	bool has_given_async;
	struct event_file *async;
	struct ib_event_handler device_events;
	bool is_disassociated;

	/* By handle. A free slot links to the next, by its handle + 1. */
	struct handle_slot {
		struct ib_uobject *uobject;
		u32 next_free;
		/* Of an object that has gone with its device, until its
		 * destroy. */
		struct remains {
			bool exist;
			u8 type;
			u32 async_events, completion_events;
		} remains;
	} * slots;
	u32 slot_count;
	u32 slot_room;
	u32 first_free;
};

/* One command under way. Both parts have room for their whole structures. */
struct uverbs_command {
	struct uverbs_file *file;
	struct ib_device *device;
	struct uverbs_call *call;
	const void *request;
	void *response;
	u32 response_length; /* how much of the structure the caller takes */
	struct uverbs_attr_bundle attrs;
	struct ib_udata *udata;
};

/* Reserves a handle, with no object yet. Returns NULL if memory is short. */
struct ib_uobject *uobject_new(struct uverbs_file *file, enum uobject_type type,
			       u64 user_handle);
/*
 * Ends a create, and returns @err. On success the handle now names @object;
 * otherwise both are freed, and either may be NULL.
 */
int uobject_finish(struct ib_uobject *uobject, void *object, int err,
		   u32 *handle);
/* Both give an ERR_PTR: ENOENT for a free handle, EINVAL for another type's. */
struct ib_uobject *uobject_lookup(struct uverbs_file *file,
				  enum uobject_type type, u32 handle);
void *uobject_find(struct uverbs_file *file, enum uobject_type type,
		   u32 handle);
/* An event handler, for which the context is the uobject. */
void uobject_event(struct ib_event *event, void *context);
/* Destroys the object, and leaves in @last what the uobject held at its end. */
int uobject_destroy(struct uverbs_command *command, enum uobject_type type,
		    u32 handle, struct ib_uobject *last);

/* leaks.c. Naming returns @name. */
#define UOBJECT_NAME_SIZE 80
extern const char *const uobject_type_names[UOBJECT_TYPES];
const char *uobject_name(const struct ib_uobject *uobject,
			 char name[UOBJECT_NAME_SIZE]);
void uobject_report_leak(const struct ib_uobject *uobject);

/* Each ends the driver's object, unless that is in use. */
int uverbs_end_pd(struct ib_uobject *uobject, struct ib_udata *udata);
int uverbs_end_mr(struct ib_uobject *uobject, struct ib_udata *udata);
int uverbs_end_mw(struct ib_uobject *uobject, struct ib_udata *udata);
int uverbs_end_ah(struct ib_uobject *uobject, struct ib_udata *udata);
int uverbs_end_xrcd(struct ib_uobject *uobject, struct ib_udata *udata);
int uverbs_end_cq(struct ib_uobject *uobject, struct ib_udata *udata);
int uverbs_end_srq(struct ib_uobject *uobject, struct ib_udata *udata);
int uverbs_end_qp(struct ib_uobject *uobject, struct ib_udata *udata);
void uverbs_leave_groups(struct ib_uobject *uobject);

/* On Ethernet, finds the source GID of @path, and checks its destination. */
int uverbs_resolve_path(struct ib_device *device, struct rdma_ah_attr *path,
			const char *verb);

/* Ties @uobject to the domain of @handle. Fails as uobject_find(). */
struct ib_xrcd *xrc_enter_domain(struct ib_uobject *uobject, u32 handle);
/* Creates a QP that every process in the domain of @uobject can open. */
int xrc_create_target(struct ib_uobject *uobject, struct ib_qp *qp,
		      struct ib_qp_init_attr *init);
/* The QP goes with its last handle. */
void xrc_close_target(struct ib_uobject *uobject);

typedef int uverbs_handler(struct uverbs_command *command);

uverbs_handler uverbs_get_context, uverbs_query_device, uverbs_ex_query_device,
	uverbs_query_port;
uverbs_handler uverbs_open_context, uverbs_open_async, uverbs_query_gid,
	uverbs_query_mr, uverbs_advise_mr;
uverbs_handler uverbs_alloc_pd, uverbs_dealloc_pd, uverbs_reg_mr,
	uverbs_rereg_mr, uverbs_dereg_mr, uverbs_alloc_mw, uverbs_dealloc_mw;
uverbs_handler uverbs_create_comp_channel, uverbs_create_cq,
	uverbs_ex_create_cq, uverbs_resize_cq, uverbs_ex_modify_cq,
	uverbs_destroy_cq;
uverbs_handler uverbs_create_srq, uverbs_create_xsrq, uverbs_modify_srq,
	uverbs_query_srq, uverbs_destroy_srq;
uverbs_handler uverbs_create_qp, uverbs_ex_create_qp, uverbs_modify_qp,
	uverbs_query_qp, uverbs_destroy_qp;
uverbs_handler uverbs_create_ah, uverbs_destroy_ah;
uverbs_handler uverbs_attach_mcast, uverbs_detach_mcast;
uverbs_handler uverbs_open_xrcd, uverbs_close_xrcd, uverbs_open_qp;

#endif
