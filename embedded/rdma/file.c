// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* An open device: its context, its handles and its events. */
#include <stdlib.h>
#include <unistd.h>

#include "uobject.h"

static int (*const end_object[UOBJECT_TYPES])(struct ib_uobject *,
					      struct ib_udata *) = {
	[UOBJECT_QP] = uverbs_end_qp,	  [UOBJECT_SRQ] = uverbs_end_srq,
	[UOBJECT_CQ] = uverbs_end_cq,	  [UOBJECT_MR] = uverbs_end_mr,
	[UOBJECT_PD] = uverbs_end_pd,	  [UOBJECT_MW] = uverbs_end_mw,
	[UOBJECT_XRCD] = uverbs_end_xrcd, [UOBJECT_AH] = uverbs_end_ah,
};

static const enum restrack_type resource_types[UOBJECT_TYPES] = {
	[UOBJECT_QP] = RESTRACK_QP, [UOBJECT_SRQ] = RESTRACK_SRQ,
	[UOBJECT_CQ] = RESTRACK_CQ, [UOBJECT_MR] = RESTRACK_MR,
	[UOBJECT_PD] = RESTRACK_PD, [UOBJECT_MW] = RESTRACK_MW,
};

static bool add_free_slot(struct uverbs_file *file)
{
	if (file->slot_count == file->slot_room) {
		u32 room = max(2 * file->slot_room, 16U);
		void *slots =
			reallocarray(file->slots, room, sizeof(*file->slots));

		if (!slots)
			return false;
		file->slots = slots;
		file->slot_room = room;
	}
	file->slots[file->slot_count++] = (struct handle_slot){};
	file->first_free = file->slot_count;
	return true;
}

struct ib_uobject *uobject_new(struct uverbs_file *file, enum uobject_type type,
			       u64 user_handle)
{
	struct ib_uobject *uobject;

	if (!file->first_free && !add_free_slot(file))
		return NULL;
	uobject = kzalloc(sizeof(*uobject), GFP_KERNEL);
	if (!uobject)
		return NULL;
	uobject->type = type;
	uobject->handle = file->first_free - 1;
	uobject->file = file;
	uobject->user_handle = user_handle;
	uobject->resource = (struct restrack_entry){
		.type = resource_types[type],
		.device = file->device,
		.owner = card_caller,
		.context = &file->resource,
	};
	file->slots[uobject->handle].uobject = uobject;
	file->first_free = file->slots[uobject->handle].next_free;
	return uobject;
}

static void uobject_free(struct ib_uobject *uobject)
{
	struct uverbs_file *file = uobject->file;

	restrack_del(&uobject->resource);
	file->slots[uobject->handle] =
		(struct handle_slot){ .next_free = file->first_free };
	file->first_free = uobject->handle + 1;
	if (uobject->channel)
		event_file_put(uobject->channel);
	if (uobject->domain)
		uobject->domain->dependents--;
	kfree(uobject);
}

int uobject_finish(struct ib_uobject *uobject, void *object, int err,
		   u32 *handle)
{
	if (err) {
		if (uobject)
			uobject_free(uobject);
		kfree(object);
		return err;
	}
	uobject->object = uobject->resource.object = object;
	/* A receiving XRC QP has many handles, and an entry of its own. */
	if (uobject->type != UOBJECT_QP || !uobject->domain)
		restrack_add(&uobject->resource);
	*handle = uobject->handle;
	return 0;
}

struct ib_uobject *uobject_lookup(struct uverbs_file *file,
				  enum uobject_type type, u32 handle)
{
	struct ib_uobject *uobject =
		handle < file->slot_count ? file->slots[handle].uobject : NULL;

	if (uobject && uobject->type == type && uobject->object)
		return uobject;
	caller_log(
		CARD_EXPLAIN,
		"this context has no %s with handle %u: it is another's, or has been destroyed",
		uobject_type_names[type], handle);
	return ERR_PTR(uobject && uobject->object ? -EINVAL : -ENOENT);
}

void *uobject_find(struct uverbs_file *file, enum uobject_type type, u32 handle)
{
	struct ib_uobject *uobject = uobject_lookup(file, type, handle);

	return IS_ERR(uobject) ? uobject : uobject->object;
}

static bool take_remains(struct uverbs_file *file, enum uobject_type type,
			 u32 handle, struct ib_uobject *last)
{
	struct remains *remains =
		handle < file->slot_count ? &file->slots[handle].remains : NULL;

	if (!remains || !remains->exist || remains->type != type)
		return false;
	remains->exist = false;
	if (last) {
		last->async_events = remains->async_events;
		last->completion_events = remains->completion_events;
	}
	return true;
}

int uobject_destroy(struct uverbs_command *command, enum uobject_type type,
		    u32 handle, struct ib_uobject *last)
{
	static const char *const obstacles[UOBJECT_TYPES] = {
		[UOBJECT_QP] = "it is still attached to a multicast group",
		[UOBJECT_SRQ] = "a QP still receives from it",
		[UOBJECT_CQ] = "a QP or an XRC SRQ still completes on it",
		[UOBJECT_XRCD] = "a QP or an SRQ still belongs to it",
		[UOBJECT_PD] =
			"a QP, an SRQ, an MR or a memory window still belongs to it",
	};
	struct uverbs_file *file = command->file;
	char name[UOBJECT_NAME_SIZE];
	struct ib_uobject *uobject;
	int err;

	if (take_remains(file, type, handle, last))
		return 0;
	uobject = uobject_lookup(file, type, handle);
	if (IS_ERR(uobject))
		return PTR_ERR(uobject);
	restrack_hide(&uobject->resource);
	err = end_object[type](uobject, command->udata);
	if (err)
		restrack_reveal(&uobject->resource);
	/* An MR's windows are for the driver to know and to name. */
	if (err == -EBUSY && obstacles[type])
		return refuse(EBUSY, "%s cannot be destroyed: %s",
			      uobject_name(uobject, name), obstacles[type]);
	if (err)
		return err;

	uobject->async_events = event_file_forget(
		file->async, uobject->user_handle, uobject->async_events);
	if (last)
		*last = *uobject;
	uobject_free(uobject);
	return 0;
}

void uobject_event(struct ib_event *event, void *context)
{
	struct ib_uobject *uobject = context;
	struct ib_uverbs_async_event_desc record = {
		.element = uobject->user_handle,
		.event_type = event->event,
	};

	event_file_send(uobject->file->async, &record, &uobject->async_events);
}

static void device_event(struct ib_event_handler *handler,
			 struct ib_event *event);

/* For a file's handler: the older files have heard of the event already. */
static bool terminal_has_heard(const struct uverbs_file *file)
{
	for (struct ib_event_handler *older = file->device->event_handlers;
	     file->resource.owner.sw && older != &file->device_events;
	     older = older->next)
		if (older->handler == device_event &&
		    card_clients_share_terminal(
			    card_switch_card(file->resource.owner.sw, 0),
			    file->resource.owner.client,
			    container_of(older, struct uverbs_file,
					 device_events)
				    ->resource.owner.client))
			return true;
	return false;
}

static void explain_event(const struct uverbs_file *file,
			  const struct ib_event *event)
{
	const struct card_caller announcer = card_caller;

	card_caller = file->resource.owner;
	if (event->event == IB_EVENT_DEVICE_FATAL)
		caller_log(
			CARD_EXPLAIN,
			"%s has failed, and stays dead until its fabric ends",
			file->device->name);
	else if (event->event == IB_EVENT_PORT_ERR &&
		 READ_ONCE(file->device->gid_tables[event->element.port_num - 1]
				   .lacks_carrier))
		caller_log(
			CARD_EXPLAIN,
			"port %u of %s is down, as its network interface has no carrier",
			event->element.port_num, file->device->name);
	else if (event->event == IB_EVENT_PORT_ERR)
		caller_log(
			CARD_EXPLAIN,
			"port %u of %s is down; 'mfhca link up' puts its cable back",
			event->element.port_num, file->device->name);
	card_caller = announcer;
}

static void device_event(struct ib_event_handler *handler,
			 struct ib_event *event)
{
	struct uverbs_file *file =
		container_of(handler, struct uverbs_file, device_events);
	struct ib_uverbs_async_event_desc record = {
		.element = event->element.port_num,
		.event_type = event->event,
	};

	if (!terminal_has_heard(file))
		explain_event(file, event);
	event_file_send(file->async, &record, NULL);
}

int uverbs_get_context(struct uverbs_command *command)
{
	struct ib_uverbs_get_context_resp *response = command->response;
	struct ib_device *device = command->device;
	struct uverbs_file *file = command->file;
	struct ib_ucontext *context;
	int reader, err;

	if (file->context)
		return -EINVAL;
	context = rdma_zalloc_drv_obj(device, ib_ucontext);
	if (!context)
		return -ENOMEM;
	file->async = event_file_create_async(
		sizeof(struct ib_uverbs_async_event_desc), &reader);
	if (!file->async) {
		err = -errno;
		goto err_free;
	}
	context->device = device;
	command->attrs.context = context;
	err = device->ops.alloc_ucontext(context, command->udata);
	if (err)
		goto err_close_async;

	file->context = context;
	file->resource = (struct restrack_entry){ RESTRACK_CTX, device, context,
						  .owner = card_caller };
	restrack_add(&file->resource);
	file->has_given_async = true;
	INIT_IB_EVENT_HANDLER(&file->device_events, device, device_event);
	ib_register_event_handler(&file->device_events);
	response->num_comp_vectors = device->num_comp_vectors;
	command->call->fd = reader;
	return 0;

err_close_async:
	close(reader);
	event_file_end_async(file->async);
err_free:
	kfree(context);
	return err;
}

/* By ioctl, a context comes without its file of events. */
int uverbs_open_context(struct uverbs_command *command)
{
	int err = uverbs_get_context(command);

	if (err)
		return err;
	close(command->call->fd);
	command->call->fd = -1;
	command->file->has_given_async = false;
	return 0;
}

int uverbs_open_async(struct uverbs_command *command)
{
	struct uverbs_file *file = command->file;

	if (file->has_given_async)
		return decline(
			EOPNOTSUPP,
			"a context has only one file of asynchronous events");
	command->call->fd = event_file_copy_async(file->async);
	file->has_given_async = command->call->fd >= 0;
	return file->has_given_async ? 0 : -errno;
}

int uverbs_map_uar(struct uverbs_file *file, u32 *page)
{
	struct vm_area_struct vma = { .vm_end = PAGE_SIZE };
	int err;

	if (file->is_disassociated)
		return -EIO;
	err = file->context ? file->device->ops.mmap(file->context, &vma) :
			      -EINVAL;
	if (!err)
		*page = embedded_uar_page(&vma);
	return err;
}

struct uverbs_file *uverbs_open(struct ib_device *device)
{
	struct uverbs_file *file = kzalloc(sizeof(*file), GFP_KERNEL);

	if (file)
		file->device = device;
	return file;
}

static void destroy_all(struct uverbs_file *file, enum uobject_type type)
{
	struct uverbs_command command = { .file = file,
					  .attrs.context = file->context };

	command.udata = &command.attrs.driver_udata;
	for (u32 handle = 0; handle < file->slot_count; handle++) {
		struct ib_uobject *uobject = file->slots[handle].uobject;
		struct ib_uobject last = {};

		if (!uobject || uobject->type != type)
			continue;
		if (!file->is_disassociated)
			uobject_report_leak(uobject);
		uverbs_leave_groups(uobject);
		WARN_ON(uobject_destroy(&command, type, handle, &last));
		file->slots[handle].remains =
			(struct remains){ true, type, last.async_events,
					  last.completion_events };
	}
}

static void let_go_of_device(struct uverbs_file *file)
{
	for (enum uobject_type type = 0; type < UOBJECT_TYPES; type++)
		destroy_all(file, type);
	restrack_del(&file->resource);
	ib_unregister_event_handler(&file->device_events);
}

void uverbs_disassociate(struct uverbs_file *file)
{
	const struct ib_uverbs_async_event_desc fatal = {
		.event_type = IB_EVENT_DEVICE_FATAL,
	};
	const struct card_caller remover = card_caller;

	file->is_disassociated = true;
	if (!file->context)
		return;
	card_caller = file->resource.owner;
	if (!terminal_has_heard(file))
		caller_log(
			CARD_EXPLAIN,
			"%s has been removed, with all its objects; after 'mfhca card add', open it anew",
			file->device->name);
	card_caller = remover;
	let_go_of_device(file);
	/* As on Linux, the file stays open, and nothing follows this. */
	event_file_send(file->async, &fatal, NULL);
}

void uverbs_close(struct uverbs_file *file)
{
	if (file->context) {
		if (!file->is_disassociated)
			let_go_of_device(file);
		file->device->ops.dealloc_ucontext(file->context);
		kfree(file->context);
		event_file_end_async(file->async);
	}
	free(file->slots);
	kfree(file);
}
