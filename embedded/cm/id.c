// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* An id's life, and its options. */
#include <stdlib.h>

#include "cm.h"
#include "handles.h"

#define PSN_MASK   0xffffff
#define UDP_QKEY   0x01234567
#define IPOIB_QKEY 0x00000b1b

static struct handles ids;

struct cm_id *id_create(enum rdma_ucm_port_space port_space, u8 qp_type)
{
	struct cm_id *id = calloc(1, sizeof(*id));

	if (!id || handle_new(&ids, id, &id->handle)) {
		free(id);
		return NULL;
	}
	id->port_space = port_space;
	id->qp_type = qp_type;
	id->psn = random() & PSN_MASK;
	TAILQ_INIT(&id->callers);
	return id;
}

void id_adopt(struct cm_id *id, struct ucma_file *file)
{
	if (id->file)
		LIST_REMOVE(id, in_file);
	id->file = file;
	LIST_INSERT_HEAD(&file->ids, id, in_file);
}

void id_destroy(struct cm_id *id)
{
	id_unbind(id);
	link_end(id);
	memberships_end(id);
	if (id->file) {
		events_withdraw(id, NULL);
		LIST_REMOVE(id, in_file);
	}
	requests_repeat(id);
	handle_free(&ids, id->handle);
	free(id);
}

struct cm_id *id_find(struct ucma_file *file, u32 handle)
{
	struct cm_id *id = handle_find(&ids, handle);

	if (!id)
		return ERR_PTR(-ENOENT);
	return id->file == file ? id : ERR_PTR(-EINVAL);
}

unsigned int id_count(void)
{
	return ids.used;
}

/* The first use settles it. */
u32 id_qkey(struct cm_id *id)
{
	if (!id->qkey)
		id->qkey = id->port_space == RDMA_PS_IPOIB ? IPOIB_QKEY :
							     UDP_QKEY;
	return id->qkey;
}

static int qp_type_of(const struct rdma_ucm_create_id *request)
{
	switch (request->ps) {
	case RDMA_PS_TCP:
		return IB_QPT_RC;
	case RDMA_PS_UDP:
	case RDMA_PS_IPOIB:
		return IB_QPT_UD;
	case RDMA_PS_IB:
		return request->qp_type;
	default:
		return -EINVAL;
	}
}

int cm_create_id(struct command *command)
{
	const struct rdma_ucm_create_id *request = command->request;
	struct rdma_ucm_create_id_resp *response;
	int qp_type = qp_type_of(request);
	struct cm_id *id;

	if (qp_type < 0)
		return qp_type;
	id = id_create(request->ps, qp_type);
	if (!id)
		return -ENOMEM;
	id->uid = request->uid;
	id_adopt(id, command->file);
	response = respond(command, sizeof(*response));
	response->id = id->handle;
	return 0;
}

int cm_destroy_id(struct command *command)
{
	struct rdma_ucm_destroy_id_resp *response =
		respond(command, sizeof(*response));

	response->events_reported = command->id->events_reported;
	id_destroy(command->id);
	return 0;
}

int cm_migrate_id(struct command *command)
{
	const struct rdma_ucm_migrate_id *request = command->request;
	struct ucma_file *from = command->call->other;
	struct cm_id *id = from ? id_find(from, request->id) : ERR_PTR(-EINVAL);
	struct rdma_ucm_migrate_resp *response;

	if (IS_ERR(id))
		return PTR_ERR(id);
	events_move(id, command->file);
	id_adopt(id, command->file);
	response = respond(command, sizeof(*response));
	response->events_reported = id->events_reported;
	return 0;
}

static int set_byte(struct cm_id *id, u32 name, u8 value)
{
	if (name == RDMA_OPTION_ID_TOS) {
		id->tos = value;
		return 0;
	}
	if (id->qp_type != IB_QPT_RC && id->qp_type != IB_UVERBS_QPT_XRC_INI)
		return -EINVAL;
	id->ack_timeout = value;
	id->ack_timeout_chosen = true;
	return 0;
}

static int set_flag(struct cm_id *id, u32 name, bool value)
{
	if (name == RDMA_OPTION_ID_REUSEADDR) {
		/* Others may have been bound on the strength of it. */
		if (value ? id->state == ID_LISTENING : id->state != ID_IDLE)
			return -EINVAL;
		id->reuse_address = value;
		return 0;
	}
	if (id->state != ID_IDLE && id->state != ID_BOUND)
		return -EINVAL;
	id->one_family = value;
	id->one_family_chosen = true;
	return 0;
}

int cm_set_option(struct command *command)
{
	const struct rdma_ucm_set_option *request = command->request;
	const void *value = command->call->option;
	u32 name = request->optname, size = request->optlen;
	struct cm_id *id = command->id;

	if (size > command->call->option_size)
		return request->optval ? -EINVAL : -EFAULT;
	if (request->level == RDMA_OPTION_IB && name == RDMA_OPTION_IB_PATH)
		return id_set_path(id, value, size);
	if (request->level != RDMA_OPTION_ID)
		return -ENOSYS;

	switch (name) {
	case RDMA_OPTION_ID_TOS:
	case RDMA_OPTION_ID_ACK_TIMEOUT:
		return size == sizeof(u8) ?
			       set_byte(id, name, *(const u8 *)value) :
			       -EINVAL;
	case RDMA_OPTION_ID_REUSEADDR:
	case RDMA_OPTION_ID_AFONLY:
		return size == sizeof(int) ?
			       set_flag(id, name, *(const int *)value) :
			       -EINVAL;
	default:
		return -ENOSYS;
	}
}
