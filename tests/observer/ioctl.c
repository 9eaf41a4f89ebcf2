// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Ioctls and writes of uverbs, made as libibverbs never would. */
#include <fcntl.h>
#include <limits.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <mfhca/abi.h>

#include "observer.h"

#define MOST_ATTRIBUTES 8

static int fd;
static uint32_t driver;
static uint64_t room[(sizeof(struct ib_uverbs_ioctl_hdr) +
		      MOST_ATTRIBUTES * sizeof(struct ib_uverbs_attr)) /
		     sizeof(uint64_t)];
static struct ib_uverbs_ioctl_hdr *header;
static unsigned long long out[64];
static void *closed; /* a page that follows a writable one */

static void begin_method(uint16_t object, uint16_t method)
{
	header = (void *)room;
	*header = (struct ib_uverbs_ioctl_hdr){ .length = sizeof(*header),
						.object_id = object,
						.method_id = method,
						.driver_id = driver };
	memset(out, 0xff, sizeof(out));
}

static void add(uint16_t id, uint16_t size, uint64_t data)
{
	header->attrs[header->num_attrs++] =
		(struct ib_uverbs_attr){ id, size, UVERBS_ATTR_F_MANDATORY,
					 .data = data };
	header->length += sizeof(*header->attrs);
}

#define BEGIN(object, method) \
	begin_method(UVERBS_OBJECT_##object, UVERBS_METHOD_##method)
#define NUMBER(name, value) add(UVERBS_ATTR_##name, sizeof(uint64_t), value)
#define HANDLE(name, value) add(UVERBS_ATTR_##name, 0, value)
#define OUT(name, size, word) \
	add(UVERBS_ATTR_##name, size, (uintptr_t)&out[word])

/* Makes the call that the last arguments put together. */
#define TRY(question, ...)                                           \
	({                                                           \
		__VA_ARGS__;                                         \
		CALL(question, ioctl(fd, RDMA_VERBS_IOCTL, header)); \
	})

static void port_query(uint64_t number)
{
	BEGIN(DEVICE, QUERY_PORT);
	NUMBER(QUERY_PORT_PORT_NUM, number);
	OUT(QUERY_PORT_RESP, 56, 0);
}

static void find_driver(void)
{
	static const uint32_t ids[] = { MFHCA_DRIVER_ID, RDMA_DRIVER_MLX4,
					RDMA_DRIVER_MTHCA };

	EACH(id, ids) {
		driver = *id;
		port_query(1);
		if (!ioctl(fd, RDMA_VERBS_IOCTL, header))
			return;
	}
	give_up("driver id");
}

static void try_framing(void)
{
	about("ioctl");
	TRY("valid", port_query(1));
	answer("output's flags", "%#x", header->attrs[1].flags);
	answer("output's end", "%#llx %#llx %#llx", out[5], out[6], out[7]);
	CALL("other request", ioctl(fd, RDMA_VERBS_IOCTL + 0x40, header));
	TRY("no header", header = NULL);
	TRY("header out of reach", header = closed);
	TRY("wrong length", port_query(1), header->length--);
	TRY("too many attributes", port_query(1), header->num_attrs = 300,
	    header->length = sizeof(*header) + 300 * sizeof(*header->attrs));
	TRY("reserved", port_query(1), header->reserved2 = 1);
	TRY("wrong driver", port_query(1), header->driver_id++);
	TRY("unknown object", port_query(1), header->object_id = 30);
	TRY("unknown method", port_query(1), header->method_id = 30);
	TRY("unknown attribute", port_query(1), add(20, 0, 0));
	TRY("unknown optional attribute", port_query(1), add(20, 0, 0),
	    header->attrs[2].flags = 0);
	TRY("repeated attribute", port_query(1),
	    NUMBER(QUERY_PORT_PORT_NUM, 1));
	TRY("missing attribute", BEGIN(DEVICE, QUERY_PORT),
	    NUMBER(QUERY_PORT_PORT_NUM, 1));
	TRY("attribute's reserved", port_query(1),
	    header->attrs[0].attr_data.reserved = 1);
	TRY("short constant", port_query(1), header->attrs[0].len = 4);
	TRY("short output", port_query(1), header->attrs[1].len = 8);
	TRY("output out of reach", port_query(1),
	    header->attrs[1].data = (uintptr_t)closed);
	TRY("port 0", port_query(0));
	TRY("port 257", port_query(257));
}

static void invoke(uint64_t command)
{
	BEGIN(DEVICE, INVOKE_WRITE);
	NUMBER(WRITE_CMD, command);
}

static void try_commands(void)
{
	const size_t size = sizeof(struct ib_uverbs_query_port);
	/* A request for port 1, and a member that nobody knows. */
	static const uint8_t longer[sizeof(struct ib_uverbs_query_port) + 8] = {
		[offsetof(struct ib_uverbs_query_port, port_num)] = 1,
		[sizeof(struct ib_uverbs_query_port)] = 1,
	};
	const uintptr_t request = (uintptr_t)longer;

	about("ioctl of a command");
	TRY("valid", invoke(IB_USER_VERBS_CMD_QUERY_PORT),
	    add(UVERBS_ATTR_CORE_IN, size, request), OUT(CORE_OUT, 40, 0));
	TRY("no parts", invoke(IB_USER_VERBS_CMD_QUERY_DEVICE));
	TRY("short response", invoke(IB_USER_VERBS_CMD_QUERY_PORT),
	    add(UVERBS_ATTR_CORE_IN, size, request), OUT(CORE_OUT, 8, 0));
	TRY("long request", invoke(IB_USER_VERBS_CMD_QUERY_PORT),
	    add(UVERBS_ATTR_CORE_IN, sizeof(longer), request),
	    OUT(CORE_OUT, 40, 0));
	TRY("no request", invoke(IB_USER_VERBS_CMD_QUERY_PORT),
	    add(UVERBS_ATTR_CORE_IN, size, 0), OUT(CORE_OUT, 40, 0));
	TRY("unknown", invoke(200));
	TRY("unknown flag", invoke(1 << 30));
	TRY("too large", invoke(1ULL << 32));
}

static void try_writes(void)
{
	struct {
		struct ib_uverbs_cmd_hdr header;
		struct ib_uverbs_query_port body;
	} query = { { IB_USER_VERBS_CMD_QUERY_PORT, sizeof(query) / 4,
		      sizeof(struct ib_uverbs_query_port_resp) / 4 },
		    { .response = (uintptr_t)out, .port_num = 1 } };

	about("write of a command");
	answer("valid", "%zd", write(fd, &query, sizeof(query)));
	CALL("request out of reach", write(fd, closed, sizeof(query)));
	query.body.response = (uintptr_t)closed;
	CALL("response out of reach", write(fd, &query, sizeof(query)));
}

static void try_extended_write(void)
{
	const size_t size = sizeof(struct ib_uverbs_ex_query_device_resp);
	struct {
		struct ib_uverbs_cmd_hdr header;
		struct ib_uverbs_ex_cmd_hdr more;
		struct ib_uverbs_ex_query_device body;
	} query = { .header = { IB_USER_VERBS_CMD_FLAG_EXTENDED |
					IB_USER_VERBS_EX_CMD_QUERY_DEVICE,
				sizeof(query.body) / 8, size / 8 },
		    .more.response = (uintptr_t)closed - size };

	about("write of an extended command");
	answer("valid", "%zd", write(fd, &query, sizeof(query)));
	query.more.response += 8;
	CALL("response's end out of reach", write(fd, &query, sizeof(query)));
}

static ssize_t write_reg_mr(const struct ibv_pd *in_pd, void *response)
{
	const struct ib_uverbs_reg_mr body = { .response = (uintptr_t)response,
					       .start = (uintptr_t)out,
					       .length = sizeof(out),
					       .hca_va = (uintptr_t)out,
					       .pd_handle = in_pd->handle };
	struct {
		struct ib_uverbs_cmd_hdr header;
		char body[sizeof(body)];
		uint64_t driver_flags; /* or Linux's mthca warns */
	} command = { .header = { IB_USER_VERBS_CMD_REG_MR, sizeof(command) / 4,
				  sizeof(struct ib_uverbs_reg_mr_resp) / 4 } };

	memcpy(command.body, &body, sizeof(body));
	return write(fd, &command, sizeof(command));
}

/* A PD can be freed only if no region is left in it. */
static void try_lost_responses(void)
{
	struct ibv_pd *own_pd = NEED(ibv_alloc_pd(context));
	struct ibv_cq *own_cq = NEED(ibv_create_cq(context, 1, NULL, NULL, 0));
	struct {
		struct ib_uverbs_cmd_hdr header;
		struct ib_uverbs_destroy_cq body;
	} destroy = { { IB_USER_VERBS_CMD_DESTROY_CQ, sizeof(destroy) / 4,
			sizeof(struct ib_uverbs_destroy_cq_resp) / 4 },
		      { .response = (uintptr_t)closed,
			.cq_handle = own_cq->handle } };

	about("write whose response is out of reach");
	CALL("register", write_reg_mr(own_pd, closed));
	CALL("free the PD", ibv_dealloc_pd(own_pd));
	CALL("destroy a CQ", write(fd, &destroy, sizeof(destroy)));
	destroy.body.response = (uintptr_t)out;
	CALL("destroy it again", write(fd, &destroy, sizeof(destroy)));
}

static void gid_table(uint64_t entry_size, uint16_t size)
{
	BEGIN(DEVICE, QUERY_GID_TABLE);
	NUMBER(QUERY_GID_TABLE_ENTRY_SIZE, entry_size);
	OUT(QUERY_GID_TABLE_RESP_NUM_ENTRIES, 8, 0);
	OUT(QUERY_GID_TABLE_RESP_ENTRIES, size, 1);
}

static void gid_entry(void)
{
	BEGIN(DEVICE, QUERY_GID_ENTRY);
	NUMBER(QUERY_GID_ENTRY_PORT, 1);
	NUMBER(QUERY_GID_ENTRY_GID_INDEX, 0);
	OUT(QUERY_GID_ENTRY_RESP_ENTRY, 32, 0);
}

static void try_flag_sizes(void)
{
	for (size_t size = 0; size <= sizeof(uint64_t) + 1; size++) {
		about("ioctl with flags of %zu bytes", size);
		TRY("GID", gid_entry(),
		    add(UVERBS_ATTR_QUERY_GID_ENTRY_FLAGS, size, 0));
		TRY("GIDs", gid_table(1, sizeof(out) - sizeof(*out)),
		    add(UVERBS_ATTR_QUERY_GID_TABLE_FLAGS, size, 0));
	}
}

static void mr_query(const struct ibv_mr *mr)
{
	BEGIN(MR, QUERY_MR);
	HANDLE(QUERY_MR_HANDLE, mr->handle);
	OUT(QUERY_MR_RESP_LKEY, 4, 0);
	OUT(QUERY_MR_RESP_RKEY, 4, 1);
	OUT(QUERY_MR_RESP_LENGTH, 8, 2);
	OUT(QUERY_MR_RESP_IOVA, 8, 3);
}

static void try_objects(void)
{
	static char buffer[100];
	struct ibv_mr *mr = NEED(ibv_reg_mr(pd, buffer, sizeof(buffer), 0));
	struct ibv_qp *qp = NEED(create_qp(IBV_QPT_RC));

	about("ioctl on objects");
	TRY("GIDs of no size", gid_table(0, 32));
	TRY("GIDs in an odd room", gid_table(32, 33));
	TRY("GIDs in too little room", gid_table(32, 32));
	TRY("query MR", mr_query(mr));
	answer("MR", "%d %d %llu %d", (uint32_t)out[0] == mr->lkey,
	       (uint32_t)out[1] == mr->rkey, out[2],
	       out[3] == (uintptr_t)buffer);
	TRY("query a PD as an MR", header->attrs[0].data = pd->handle);
	TRY("query no MR", header->attrs[0].data = NO_HANDLE);
	TRY("negative handle", header->attrs[0].data_s64 = -1);
	TRY("output over another's pointer", mr_query(mr),
	    header->attrs[1].data = (uintptr_t)&header->attrs[3].data);
	answer("that other output", "%llu", out[2]);
	TRY("destroy busy PD", BEGIN(PD, PD_DESTROY),
	    HANDLE(DESTROY_PD_HANDLE, pd->handle));
	TRY("destroy busy CQ", BEGIN(CQ, CQ_DESTROY),
	    HANDLE(DESTROY_CQ_HANDLE, cq->handle), OUT(DESTROY_CQ_RESP, 8, 0));
	TRY("destroy QP", BEGIN(QP, QP_DESTROY),
	    HANDLE(DESTROY_QP_HANDLE, qp->handle), OUT(DESTROY_QP_RESP, 4, 0));
	answer("its events", "%#llx", out[0]);
	TRY("destroy QP again", (void)0);
	TRY("destroy CQ", BEGIN(CQ, CQ_DESTROY),
	    HANDLE(DESTROY_CQ_HANDLE, cq->handle), OUT(DESTROY_CQ_RESP, 8, 0));
	TRY("destroy MR", BEGIN(MR, MR_DESTROY),
	    HANDLE(DESTROY_MR_HANDLE, mr->handle));
	TRY("destroy PD", BEGIN(PD, PD_DESTROY),
	    HANDLE(DESTROY_PD_HANDLE, pd->handle));
}

static void new_context(void)
{
	BEGIN(DEVICE, GET_CONTEXT);
	OUT(GET_CONTEXT_CORE_SUPPORT, 8, 0);
	OUT(UHW_OUT, 16, 1);
}

static void try_context(void)
{
	char path[PATH_MAX];
	int events;

	about("ioctl on a new file");
	snprintf(path, sizeof(path), "/dev/infiniband/%s",
		 context->device->dev_name);
	fd = open(path, O_RDWR);
	TRY("without a context", port_query(1));
	TRY("context", new_context());
	answer("core support", "%#llx", out[0]);
	TRY("second context", new_context());
	TRY("with a context", port_query(1));
	TRY("events", BEGIN(ASYNC_EVENT, ASYNC_EVENT_ALLOC),
	    HANDLE(ASYNC_EVENT_ALLOC_FD_HANDLE, 0));
	events = header->attrs[0].data_s64;
	CALL("O_NONBLOCK", fcntl(events, F_SETFL, O_NONBLOCK));
	CALL("read", read(events, out, sizeof(out)));
}

void observe_ioctl(void)
{
	fd = context->cmd_fd;
	closed = PAGE + mmap(NULL, 2UL * PAGE, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	NEED(!mprotect(closed, PAGE, PROT_NONE));
	find_driver();
	try_framing();
	try_commands();
	try_writes();
	try_extended_write();
	try_lost_responses();
	try_flag_sizes();
	try_objects();
	try_context();
}
