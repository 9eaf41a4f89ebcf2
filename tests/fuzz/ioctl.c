// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Calls of RDMA_VERBS_IOCTL. A step has the contents of the program's memory,
 * and then the call, whose pointers lead into that memory or nowhere.
 */
#include <stdlib.h>

#include <mfhca/abi.h>
#include <rdma/ib_user_ioctl_cmds.h>

#include "ioctl/ioctl.h"
#include "rdma/uverbs.h"
#include "requests.h"

#define MEMORY_SIZE 4096
#define GIVEN_SIZE  64
/* An attribute's data from here on stands for an address in the memory. */
#define MEMORY 0xfdfd0000
#define OUTPUT (MEMORY + GIVEN_SIZE)
/* The seeds register private memory here. */
#define REGION (1 << 30)

static struct bytes memory, given_call;

static bool holds(struct bytes range, const void *start, size_t size)
{
	const size_t offset = (uintptr_t)start - (uintptr_t)range.at;

	return offset <= range.size && size <= range.size - offset;
}

static bool can_access(const void *start, size_t size, bool write)
{
	return holds(memory, start, size) || holds(given_call, start, size);
}

/* As the daemon does, but with buffers that end where they should. */
static int send_command(const struct ioctl_file *file, struct message *message)
{
	void *request = exact_copy(
		(struct bytes){ (void *)message->payload, message->size }, 0);
	struct uverbs_call call = {
		.request = request,
		.request_size = message->size,
		.invocation = message->extras.invocation,
		.response = calloc(1, MESSAGE_PAYLOAD),
		.response_size = MESSAGE_PAYLOAD,
	};
	int err = uverbs_submit(file->id, &call);

	memcpy(message->payload, call.response, MESSAGE_PAYLOAD);
	free(call.response);
	free(request);
	return -err;
}

bool ioctl_step(struct bytes bytes)
{
	struct ioctl_file file = { .send = send_command,
				   .can_access = can_access };
	uint8_t *contents = calloc(1, MEMORY_SIZE), choice;
	struct ib_uverbs_ioctl_hdr *header;
	int error;

	TAKE(&bytes, choice);
	take_bytes(&bytes, contents, GIVEN_SIZE);
	uverbs_fill_numbers((u32 *)contents, GIVEN_SIZE);
	file.id = choice;
	header = exact_copy(bytes, 0);
	memory = (struct bytes){ contents, MEMORY_SIZE };
	given_call = (struct bytes){ (void *)header, bytes.size };
	for (size_t i = 0;
	     sizeof(*header) + (i + 1) * sizeof(*header->attrs) <= bytes.size;
	     i++)
		if (header->attrs[i].data - MEMORY < MEMORY_SIZE)
			header->attrs[i].data += (uintptr_t)contents - MEMORY;
	error = ioctl_run(&file, header);
	assert_in_range(error, 0, EHWPOISON);
	free(header);
	free(contents);
	return !error;
}

static struct {
	uint8_t choice;
	union {
		struct ib_uverbs_reg_mr reg_mr;
		struct ib_uverbs_sge sges[2];
		uint8_t bytes[GIVEN_SIZE];
	} memory;
} draft;

static void seed_call(u16 object, u16 method,
		      const struct ib_uverbs_attr *attrs, size_t size)
{
	const struct ib_uverbs_ioctl_hdr header = {
		.length = sizeof(header) + size,
		.object_id = object,
		.method_id = method,
		.num_attrs = size / sizeof(*attrs),
		.driver_id = MFHCA_DRIVER_ID,
	};

	SEED_STEP(IOCTL, draft.choice);
	seed_more(&draft.memory, sizeof(draft.memory));
	seed_more(&header, sizeof(header));
	seed_more(attrs, size);
}

#define ATTR(name, size, value)                                    \
	{                                                          \
		UVERBS_ATTR_##name, size, UVERBS_ATTR_F_MANDATORY, \
			.data = (value)                            \
	}
#define SEED(object, method, ...)                                 \
	seed_call(UVERBS_OBJECT_##object, UVERBS_METHOD_##method, \
		  (struct ib_uverbs_attr[]){ __VA_ARGS__ },       \
		  sizeof((struct ib_uverbs_attr[]){ __VA_ARGS__ }))

static void seed_region(u32 pd, u32 access)
{
	draft.memory.reg_mr =
		(struct ib_uverbs_reg_mr){ .start = REGION,
					   .length = 100,
					   .hca_va = REGION,
					   .pd_handle = pd,
					   .access_flags = access };
	SEED(DEVICE, INVOKE_WRITE, ATTR(WRITE_CMD, 8, IB_USER_VERBS_CMD_REG_MR),
	     ATTR(CORE_IN, sizeof(draft.memory.reg_mr), MEMORY),
	     ATTR(UHW_IN, 8, 0), ATTR(CORE_OUT, 12, OUTPUT));
}

void ioctl_seed_advice(u32 pd)
{
	memset(&draft, 0, sizeof(draft));
	seed_region(pd, IB_ACCESS_ON_DEMAND);
	for (size_t i = 0; i < ARRAY_SIZE(draft.memory.sges); i++)
		draft.memory.sges[i] = (struct ib_uverbs_sge){ REGION + 50 * i,
							       50, LAST_LKEY };
	SEED(MR, ADVISE_MR, ATTR(ADVISE_MR_PD_HANDLE, 0, pd),
	     ATTR(ADVISE_MR_ADVICE, 8, IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH),
	     ATTR(ADVISE_MR_FLAGS, 4, 0),
	     ATTR(ADVISE_MR_SGE_LIST, sizeof(draft.memory.sges), MEMORY));
}

void ioctl_seed(u32 pd, u32 cq, u32 next_handle)
{
	memset(&draft, 0, sizeof(draft));
	SEED(DEVICE, INVOKE_WRITE,
	     ATTR(WRITE_CMD, 8,
		  IB_USER_VERBS_CMD_FLAG_EXTENDED |
			  IB_USER_VERBS_EX_CMD_QUERY_DEVICE),
	     ATTR(CORE_IN, 8, 0), ATTR(CORE_OUT, 304, OUTPUT),
	     ATTR(UHW_OUT, 64, OUTPUT + 304));
	SEED(DEVICE, QUERY_PORT, ATTR(QUERY_PORT_PORT_NUM, 8, 1),
	     ATTR(QUERY_PORT_RESP, 48, OUTPUT));
	SEED(DEVICE, QUERY_GID_ENTRY, ATTR(QUERY_GID_ENTRY_PORT, 8, 1),
	     ATTR(QUERY_GID_ENTRY_GID_INDEX, 8, 0),
	     ATTR(QUERY_GID_ENTRY_FLAGS, 4, 0),
	     ATTR(QUERY_GID_ENTRY_RESP_ENTRY, 32, OUTPUT));
	SEED(DEVICE, QUERY_GID_TABLE, ATTR(QUERY_GID_TABLE_ENTRY_SIZE, 8, 8),
	     ATTR(QUERY_GID_TABLE_RESP_NUM_ENTRIES, 8, OUTPUT),
	     ATTR(QUERY_GID_TABLE_RESP_ENTRIES, 2048, OUTPUT + 8));

	seed_region(pd, 0);
	SEED(MR, QUERY_MR, ATTR(QUERY_MR_HANDLE, 0, next_handle),
	     ATTR(QUERY_MR_RESP_LKEY, 4, OUTPUT),
	     ATTR(QUERY_MR_RESP_RKEY, 4, OUTPUT),
	     ATTR(QUERY_MR_RESP_LENGTH, 8, OUTPUT));
	SEED(MR, MR_DESTROY, ATTR(DESTROY_MR_HANDLE, 0, next_handle));
	SEED(CQ, CQ_DESTROY, ATTR(DESTROY_CQ_HANDLE, 0, cq),
	     ATTR(DESTROY_CQ_RESP, 8, OUTPUT));

	draft.choice = 1;
	SEED(DEVICE, GET_CONTEXT, ATTR(GET_CONTEXT_NUM_COMP_VECTORS, 4, OUTPUT),
	     ATTR(UHW_OUT, 16, OUTPUT));
	SEED(ASYNC_EVENT, ASYNC_EVENT_ALLOC,
	     ATTR(ASYNC_EVENT_ALLOC_FD_HANDLE, 0, 0));
}
