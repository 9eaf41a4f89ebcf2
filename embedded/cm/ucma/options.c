// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* rdma_set_option(). */
#include "internal.h"

static int refuse_size(size_t size, size_t wanted)
{
	return cma_refuse(EINVAL,
			  "optlen is %zu, but the option's value has %zu bytes",
			  size, wanted);
}

static int set_path(struct cma_id *id, const struct ib_path_rec_data *paths,
		    size_t size)
{
	if (size % sizeof(*paths))
		return refuse_size(size, sizeof(*paths));
	for (size_t i = 0; i < size / sizeof(*paths); i++) {
		struct path_record path;

		if (paths[i].flags != USABLE_PATH)
			continue;
		memcpy(&path, paths[i].path_rec, sizeof(path));
		return cma_set_path(id, &path);
	}
	return cma_refuse(EINVAL,
			  "no path is primary, bidirectional and for MADs");
}

static int set_byte(struct cma_id *id, u32 name, u8 value)
{
	if (name == RDMA_OPTION_ID_ACK_TIMEOUT)
		return cma_set_ack_timeout(id, value);
	cma_set_tos(id, value);
	return 0;
}

static int set_flag(struct cma_id *id, u32 name, bool value)
{
	return name == RDMA_OPTION_ID_REUSEADDR ?
		       cma_set_reuse_address(id, value) :
		       cma_set_af_only(id, value);
}

int ucma_set_option(struct command *command)
{
	const struct rdma_ucm_set_option *request = command->request;
	const void *value = command->call->option;
	u32 name = request->optname, size = request->optlen;
	struct cma_id *id = command->id;

	if (size > command->call->option_size)
		return request->optval ?
			       cma_refuse(
				       EINVAL,
				       "optlen is %u, more than any option has",
				       size) :
			       cma_refuse(EFAULT, "optval cannot be read");
	if (request->level == RDMA_OPTION_IB && name == RDMA_OPTION_IB_PATH)
		return set_path(id, value, size);
	if (request->level != RDMA_OPTION_ID)
		return cma_decline(ENOSYS, "level %u has no option %u",
				   request->level, name);

	switch (name) {
	case RDMA_OPTION_ID_TOS:
	case RDMA_OPTION_ID_ACK_TIMEOUT:
		return size == sizeof(u8) ?
			       set_byte(id, name, *(const u8 *)value) :
			       refuse_size(size, sizeof(u8));
	case RDMA_OPTION_ID_REUSEADDR:
	case RDMA_OPTION_ID_AFONLY:
		return size == sizeof(int) ?
			       set_flag(id, name, *(const int *)value) :
			       refuse_size(size, sizeof(int));
	default:
		return cma_decline(ENOSYS, "level %u has no option %u",
				   request->level, name);
	}
}
