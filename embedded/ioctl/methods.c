// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * The methods. Those that make a CQ, a QP or an SRQ are left out: libibverbs
 * takes EPROTONOSUPPORT as the sign to send the same by INVOKE_WRITE, which is
 * what our provider does from the start.
 */
#include <errno.h>
#include <net/if.h>
#include <stdint.h>

#include <mfhca/abi.h>
#include <rdma/ib_user_ioctl_cmds.h>

#include "attributes.h"

#define LONGEST_CALL 4096

struct method {
	__u16 object, id;
	int (*run)(const struct method *method, const struct bundle *bundle,
		   struct message *message);
	/* The handler's enumeration, if it has one, is in the same order. */
	struct attribute_spec specs[MOST_ATTRIBUTES];
	__u32 command; /* that destroys the object */
};

/* Returns where the parts of the request go, or NULL if they are too long. */
static void *begin(struct message *message, __u32 number,
		   struct invocation sizes)
{
	const size_t start = invocation_header_size(number);
	const size_t size = start + sizes.request + sizes.driver_request;

	if (size > sizeof(message->payload))
		return NULL;
	*message = (struct message){ .type = REQUEST_COMMAND,
				     .size = size,
				     .extras.invocation = sizes };
	message->extras.invocation.is_given = true;
	memcpy(message->payload, &number, sizeof(number));
	return (char *)message->payload + start;
}

/* For a command that has no part of the driver's. */
static int ask(const struct bundle *bundle, struct message *message,
	       __u32 number, const void *request, size_t request_size,
	       size_t response_size)
{
	memcpy(begin(message, number,
		     (struct invocation){ .request = request_size,
					  .response = response_size }),
	       request, request_size);
	return bundle->file->send(bundle->file, message);
}

/* In the order of the specs of the two methods that have a driver's part. */
enum {
	DRIVER_IN,
	DRIVER_OUT,
	CORE_IN,
	CORE_OUT,
	COMMAND,
	VECTORS = CORE_IN,
	CORE_SUPPORT,
};

static int invoke(const struct bundle *bundle, struct message *message,
		  __u32 number, const struct ib_uverbs_attr *request,
		  size_t response_size)
{
	struct ib_uverbs_attr *const *attrs = bundle->attrs;
	void *body = begin(
		message, number,
		(struct invocation){
			.request = attr_size(request),
			.driver_request = attr_size(attrs[DRIVER_IN]),
			.response = response_size,
			.driver_response = attr_size(attrs[DRIVER_OUT]) });
	int error;

	if (!body)
		return EINVAL;
	attr_read(attrs[DRIVER_IN], attr_read(request, body));
	error = bundle->file->send(bundle->file, message);
	if (!error)
		attr_write(attrs[DRIVER_OUT],
			   (char *)message->payload + response_size,
			   attr_size(attrs[DRIVER_OUT]));
	return error;
}

static int invoke_write(const struct method *method,
			const struct bundle *bundle, struct message *message)
{
	struct ib_uverbs_attr *const *attrs = bundle->attrs;
	const __u64 number = attr_number(attrs[COMMAND]);
	const size_t response_size = attr_size(attrs[CORE_OUT]);
	int error;

	if (number & ~(__u64)(IB_USER_VERBS_CMD_FLAG_EXTENDED |
			      IB_USER_VERBS_CMD_COMMAND_MASK))
		return EINVAL;
	error = invoke(bundle, message, number, attrs[CORE_IN], response_size);
	if (!error)
		attr_write(attrs[CORE_OUT], message->payload, response_size);
	return error;
}

static int get_context(const struct method *method, const struct bundle *bundle,
		       struct message *message)
{
	const struct ib_uverbs_get_context_resp *response =
		(void *)message->payload;
	const __u64 support = IB_UVERBS_CORE_SUPPORT_OPTIONAL_MR_ACCESS;
	int error = invoke(bundle, message, METHOD_FLAG | METHOD_OPEN_CONTEXT,
			   NULL, sizeof(*response));

	if (error)
		return error;
	attr_write(bundle->attrs[VECTORS], &response->num_comp_vectors,
		   sizeof(response->num_comp_vectors));
	attr_write(bundle->attrs[CORE_SUPPORT], &support, sizeof(support));
	return 0;
}

static int alloc_async(const struct method *method, const struct bundle *bundle,
		       struct message *message)
{
	int fd, error = ask(bundle, message, METHOD_FLAG | METHOD_OPEN_ASYNC,
			    "", 0, sizeof(fd));

	memcpy(&fd, message->payload, sizeof(fd));
	if (!error)
		bundle->attrs[0]->data_s64 = fd;
	return error;
}

/* Older headers lack the last member. */
struct port_response {
	struct ib_uverbs_query_port_resp base;
	__u16 port_cap_flags2;
	__u16 reserved;
	__u32 active_speed_ex;
};

static int query_port(const struct method *method, const struct bundle *bundle,
		      struct message *message)
{
	const __u64 port = attr_number(bundle->attrs[0]);
	const struct ib_uverbs_query_port request = { .port_num = port };
	struct port_response response = {};
	int error = port > UINT8_MAX ?
			    EINVAL :
			    ask(bundle, message, IB_USER_VERBS_CMD_QUERY_PORT,
				&request, sizeof(request),
				sizeof(response.base));

	if (error)
		return error;
	memcpy(&response.base, message->payload, sizeof(response.base));
	response.active_speed_ex = response.base.active_speed;
	attr_write(bundle->attrs[1], &response, sizeof(response));
	return 0;
}

static int read_gid(const struct bundle *bundle, struct message *message,
		    struct query_gid_request request,
		    struct ib_uverbs_gid_entry *entry)
{
	struct query_gid_response response;
	int error = ask(bundle, message, METHOD_FLAG | METHOD_QUERY_GID,
			&request, sizeof(request), sizeof(response));

	if (error)
		return error;
	memcpy(&response, message->payload, sizeof(response));
	*entry = response.entry;
	response.interface[sizeof(response.interface) - 1] = '\0';
	if (response.interface[0])
		entry->netdev_ifindex = if_nametoindex(response.interface);
	return 0;
}

static int query_gid_entry(const struct method *method,
			   const struct bundle *bundle, struct message *message)
{
	enum {
		PORT,
		INDEX,
		FLAGS,
		ENTRY
	};
	struct ib_uverbs_attr *const *attrs = bundle->attrs;
	const __u64 port = attr_number(attrs[PORT]);
	const __u64 index = attr_number(attrs[INDEX]);
	struct ib_uverbs_gid_entry entry;
	int error;

	if (attr_number(attrs[FLAGS]) || (port | index) > UINT32_MAX)
		return EINVAL;
	error = read_gid(bundle, message,
			 (struct query_gid_request){ port, index }, &entry);
	if (!error)
		attr_write(attrs[ENTRY], &entry, sizeof(entry));
	return error;
}

static int query_gid_table(const struct method *method,
			   const struct bundle *bundle, struct message *message)
{
	enum {
		ENTRY_SIZE,
		FLAGS,
		ENTRIES,
		COUNT
	};
	struct ib_uverbs_attr *const *attrs = bundle->attrs;
	const __u64 size = attr_number(attrs[ENTRY_SIZE]);
	const size_t room = attr_size(attrs[ENTRIES]);
	struct query_gid_request next = { .port = 1 };
	struct ib_uverbs_gid_entry entry;
	__u64 count = 0;

	if (attr_number(attrs[FLAGS]) || !size || !room || room % size)
		return EINVAL;
	for (;;) {
		int error = read_gid(bundle, message, next, &entry);

		/* EINVAL is past the end of a table, or past the last port. */
		if (error == EINVAL && next.index) {
			next = (struct query_gid_request){ next.port + 1, 0 };
			continue;
		}
		if (error == EINVAL && next.port > 1)
			break;
		next.index++;
		if (error == ENODATA)
			continue;
		if (error || count * size == room)
			return error ?: EINVAL;
		attr_write_at(attrs[ENTRIES], count++ * size, size, &entry,
			      sizeof(entry));
	}
	attr_write(attrs[COUNT], &count, sizeof(count));
	return 0;
}

static int check_handle(const struct ib_uverbs_attr *attr)
{
	if (attr->data_s64 < 0)
		return EINVAL;
	return attr->data > UINT32_MAX ? ENOENT : 0;
}

static int query_mr(const struct method *method, const struct bundle *bundle,
		    struct message *message)
{
	enum {
		MR,
		LKEY,
		RKEY,
		LENGTH,
		IOVA
	};
	struct ib_uverbs_attr *const *attrs = bundle->attrs;
	const struct ib_uverbs_dereg_mr request = { attrs[MR]->data };
	struct query_mr_response mr;
	int error = check_handle(attrs[MR]) ?:
			    ask(bundle, message, METHOD_FLAG | METHOD_QUERY_MR,
				&request, sizeof(request), sizeof(mr));

	if (error)
		return error;
	memcpy(&mr, message->payload, sizeof(mr));
	attr_write(attrs[LKEY], &mr.lkey, sizeof(mr.lkey));
	attr_write(attrs[RKEY], &mr.rkey, sizeof(mr.rkey));
	attr_write(attrs[LENGTH], &mr.length, sizeof(mr.length));
	attr_write(attrs[IOVA], &mr.iova, sizeof(mr.iova));
	return 0;
}

static int prefetch(const struct bundle *bundle, struct message *message,
		    const struct advise_mr_request *request)
{
	struct advise_mr_response range;
	int error = ask(bundle, message, METHOD_FLAG | METHOD_ADVISE_MR,
			request, sizeof(*request), sizeof(range));

	memcpy(&range, message->payload, sizeof(range));
	/* The test faults the pages in, as far as it can. */
	if (!error && range.length)
		bundle->file->can_access(
			(void *)(uintptr_t)range.address, range.length,
			request->advice ==
				IB_UVERBS_ADVISE_MR_ADVICE_PREFETCH_WRITE);
	return error;
}

static int advise_mr(const struct method *method, const struct bundle *bundle,
		     struct message *message)
{
	enum {
		PD,
		ADVICE,
		FLAGS,
		SGES
	};
	struct ib_uverbs_attr *const *attrs = bundle->attrs;
	const __u64 advice = attr_number(attrs[ADVICE]);
	const __u64 flags = attr_number(attrs[FLAGS]);
	struct advise_mr_request request = { .pd_handle = attrs[PD]->data,
					     .advice = advice,
					     .flags = flags };
	/* Even one SGE is too long to be inline. */
	const char *list = (const char *)(uintptr_t)attrs[SGES]->data;
	int error = 0;

	if (check_handle(attrs[PD]) || (advice | flags) > UINT32_MAX ||
	    attrs[SGES]->len % sizeof(request.sge))
		return EINVAL;
	for (size_t at = 0; !error && at < attrs[SGES]->len;
	     at += sizeof(request.sge)) {
		memcpy(&request.sge, list + at, sizeof(request.sge));
		error = prefetch(bundle, message, &request);
	}
	return error;
}

/* Each of these requests is a handle alone. */
static int destroy(const struct method *method, const struct bundle *bundle,
		   struct message *message)
{
	const __u32 handle = bundle->attrs[0]->data;

	return check_handle(bundle->attrs[0]) ?:
		       ask(bundle, message, method->command, &handle,
			   sizeof(handle), 0);
}

/* The requests for a CQ, a QP and an SRQ are alike. */
static int destroy_queue(const struct method *method,
			 const struct bundle *bundle, struct message *message)
{
	struct ib_uverbs_attr *response = bundle->attrs[1];
	const struct ib_uverbs_destroy_qp request = {
		.qp_handle = bundle->attrs[0]->data
	};
	int error = check_handle(bundle->attrs[0]) ?:
			    ask(bundle, message, method->command, &request,
				sizeof(request), response->len);

	if (!error)
		attr_write(response, message->payload, response->len);
	return error;
}

#define MANDATORY true
#define OPTIONAL  false

#define SPEC(kind, name, need, least, most)                 \
	{                                                   \
		kind, UVERBS_ATTR_##name, need, least, most \
	}
#define AT_LEAST(kind, name, need, size) \
	SPEC(kind, name, need, size, UINT16_MAX)
#define OUT(name, need, type) \
	SPEC(OUTPUT, name, need, sizeof(type), sizeof(type))
#define CONSTANT(name) \
	SPEC(NUMBER, name, MANDATORY, sizeof(__u64), sizeof(__u64))
#define FLAG_WORD(name, need) \
	SPEC(NUMBER, name, need, sizeof(__u32), sizeof(__u64))
#define OBJECT(name) SPEC(HANDLE, name, MANDATORY, 0, 0)
#define DRIVER_PARTS                          \
	AT_LEAST(INPUT, UHW_IN, OPTIONAL, 0), \
		AT_LEAST(OUTPUT, UHW_OUT, OPTIONAL, 0)

#define METHOD(object, name, run, ...)                             \
	{                                                          \
		UVERBS_OBJECT_##object, UVERBS_METHOD_##name, run, \
			{ __VA_ARGS__ }, 0                         \
	}
#define DESTROY(object, command)                                          \
	{                                                                 \
		UVERBS_OBJECT_##object, UVERBS_METHOD_##object##_DESTROY, \
			destroy, { OBJECT(DESTROY_##object##_HANDLE) },   \
			IB_USER_VERBS_CMD_##command                       \
	}
#define DESTROY_QUEUE(object, name)                                       \
	{                                                                 \
		UVERBS_OBJECT_##object, UVERBS_METHOD_##object##_DESTROY, \
			destroy_queue,                                    \
			{ OBJECT(DESTROY_##object##_HANDLE),              \
			  OUT(DESTROY_##object##_RESP, MANDATORY,         \
			      struct ib_uverbs_destroy_##name##_resp) },  \
			IB_USER_VERBS_CMD_DESTROY_##object                \
	}

static const struct method methods[] = {
	METHOD(DEVICE, INVOKE_WRITE, invoke_write, DRIVER_PARTS,
	       AT_LEAST(INPUT, CORE_IN, OPTIONAL, sizeof(__u32)),
	       AT_LEAST(OUTPUT, CORE_OUT, OPTIONAL, 0), CONSTANT(WRITE_CMD)),
	METHOD(DEVICE, GET_CONTEXT, get_context, DRIVER_PARTS,
	       OUT(GET_CONTEXT_NUM_COMP_VECTORS, OPTIONAL, __u32),
	       OUT(GET_CONTEXT_CORE_SUPPORT, OPTIONAL, __u64)),
	METHOD(ASYNC_EVENT, ASYNC_EVENT_ALLOC, alloc_async,
	       OBJECT(ASYNC_EVENT_ALLOC_FD_HANDLE)),
	METHOD(DEVICE, QUERY_PORT, query_port, CONSTANT(QUERY_PORT_PORT_NUM),
	       AT_LEAST(OUTPUT, QUERY_PORT_RESP, MANDATORY,
			sizeof(struct port_response))),
	METHOD(DEVICE, QUERY_GID_ENTRY, query_gid_entry,
	       CONSTANT(QUERY_GID_ENTRY_PORT),
	       CONSTANT(QUERY_GID_ENTRY_GID_INDEX),
	       FLAG_WORD(QUERY_GID_ENTRY_FLAGS, MANDATORY),
	       AT_LEAST(OUTPUT, QUERY_GID_ENTRY_RESP_ENTRY, MANDATORY,
			sizeof(struct ib_uverbs_gid_entry))),
	METHOD(DEVICE, QUERY_GID_TABLE, query_gid_table,
	       CONSTANT(QUERY_GID_TABLE_ENTRY_SIZE),
	       FLAG_WORD(QUERY_GID_TABLE_FLAGS, OPTIONAL),
	       AT_LEAST(OUTPUT, QUERY_GID_TABLE_RESP_ENTRIES, MANDATORY, 0),
	       OUT(QUERY_GID_TABLE_RESP_NUM_ENTRIES, MANDATORY, __u64)),
	METHOD(MR, QUERY_MR, query_mr, OBJECT(QUERY_MR_HANDLE),
	       OUT(QUERY_MR_RESP_LKEY, MANDATORY, __u32),
	       OUT(QUERY_MR_RESP_RKEY, MANDATORY, __u32),
	       OUT(QUERY_MR_RESP_LENGTH, MANDATORY, __u64),
	       OUT(QUERY_MR_RESP_IOVA, OPTIONAL, __u64)),
	METHOD(MR, ADVISE_MR, advise_mr, OBJECT(ADVISE_MR_PD_HANDLE),
	       CONSTANT(ADVISE_MR_ADVICE),
	       FLAG_WORD(ADVISE_MR_FLAGS, MANDATORY),
	       AT_LEAST(INPUT, ADVISE_MR_SGE_LIST, MANDATORY,
			sizeof(struct ib_uverbs_sge))),
	DESTROY(PD, DEALLOC_PD),
	DESTROY(MR, DEREG_MR),
	DESTROY(MW, DEALLOC_MW),
	DESTROY(AH, DESTROY_AH),
	DESTROY(XRCD, CLOSE_XRCD),
	DESTROY_QUEUE(CQ, cq),
	DESTROY_QUEUE(QP, qp),
	DESTROY_QUEUE(SRQ, srq),
	{},
};

static int call(const struct ioctl_file *file, const struct method *method,
		struct ib_uverbs_attr *attrs, unsigned int count)
{
	struct bundle bundle = { .file = file };
	struct message message;
	int error = bundle_fill(&bundle, method->specs, attrs, count);

	if (error)
		return error;
	error = method->run(method, &bundle, &message);
	bundle_return(&bundle, method->specs);
	return error;
}

int ioctl_run(const struct ioctl_file *file, struct ib_uverbs_ioctl_hdr *given)
{
	struct ib_uverbs_ioctl_hdr header;

	if (!file->can_access(given, sizeof(*given), false))
		return EFAULT;
	header = *given;
	if (header.length > LONGEST_CALL ||
	    header.length !=
		    sizeof(header) + header.num_attrs * sizeof(*given->attrs))
		return EINVAL;
	if (header.reserved1 || header.reserved2)
		return EPROTONOSUPPORT;
	if (header.driver_id != MFHCA_DRIVER_ID)
		return EINVAL;
	for (const struct method *method = methods; method->run; method++)
		if (method->object == header.object_id &&
		    method->id == header.method_id)
			return call(file, method, given->attrs,
				    header.num_attrs);
	return EPROTONOSUPPORT;
}
