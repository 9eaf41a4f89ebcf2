// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Measures the running libibverbs, by giving it a scratch context that has no
 * device behind it and watching where things go.
 */
#include <errno.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "private.h"

/* The library's context must fit: it has under a kilobyte today. */
#define SCRATCH_SIZE 4096

#define OP(name) (offsetof(struct abi_ops, name) / sizeof(void *))

/* Where the library shows an operation, in bytes from the ibv_context. */
#define AT(member)                                     \
	((int)offsetof(struct verbs_context, member) - \
	 (int)offsetof(struct verbs_context, context))
#define EXTENDED(name) [OP(name)] = AT(name)
#define DIRECT(name)   [OP(name)] = AT(context.ops.name)
#define COMPAT(name)   [OP(name)] = AT(context.ops._compat_##name)

static const int public_copy[ABI_OPS] = {
	EXTENDED(advise_mr),
	EXTENDED(query_device_ex),
	EXTENDED(alloc_parent_domain),
	EXTENDED(alloc_td),
	EXTENDED(dealloc_td),
	EXTENDED(create_qp_ex),
	EXTENDED(query_rt_values),
	EXTENDED(open_xrcd),
	EXTENDED(close_xrcd),
	EXTENDED(modify_cq),
	EXTENDED(create_srq_ex),
	EXTENDED(get_srq_num),
	EXTENDED(open_qp),
	DIRECT(alloc_mw),
	DIRECT(bind_mw),
	DIRECT(dealloc_mw),
	DIRECT(poll_cq),
	DIRECT(req_notify_cq),
	DIRECT(post_srq_recv),
	DIRECT(post_send),
	DIRECT(post_recv),
	COMPAT(alloc_pd),
	COMPAT(dealloc_pd),
	COMPAT(reg_mr),
	COMPAT(rereg_mr),
	COMPAT(dereg_mr),
	COMPAT(create_ah),
	COMPAT(destroy_ah),
	COMPAT(create_cq),
	COMPAT(resize_cq),
	COMPAT(destroy_cq),
	COMPAT(cq_event),
	COMPAT(create_srq),
	COMPAT(modify_srq),
	COMPAT(query_srq),
	COMPAT(destroy_srq),
	COMPAT(create_qp),
	COMPAT(modify_qp),
	COMPAT(query_qp),
	COMPAT(destroy_qp),
	COMPAT(attach_mcast),
	COMPAT(detach_mcast),
};

/* One slot at a time holds the marker, and all the others the blank. */
static int marker(struct ibv_context *context)
{
	context->num_comp_vectors = 1;
	return 0;
}

static int blank(struct ibv_context *context)
{
	return 0;
}

static bool holds_marker(struct ibv_context *context, size_t op)
{
	struct ibv_port_attr port;

	if (public_copy[op])
		return *(void **)((void *)context + public_copy[op]) == marker;

	context->num_comp_vectors = 0;
	if (op == OP(query_port))
		(ibv_query_port)(context, 1, (void *)&port);
	else if (op == OP(free_context))
		ibv_close_device(context);
	return context->num_comp_vectors;
}

/* Each operation must turn up in exactly one slot, and have it to itself. */
static bool find_slots(const struct abi_library *library, void *scratch,
		       struct abi_layout *layout)
{
	struct ibv_context *context = scratch + layout->context_offset;
	unsigned int sightings[ABI_OPS] = {};
	bool after_create_cq = false;
	void *slots[ABI_SLOTS];

	for (size_t slot = 0; slot < ABI_SLOTS; slot++) {
		unsigned int claims = 0;

		for (size_t i = 0; i < ABI_SLOTS; i++)
			slots[i] = i == slot ? marker : blank;
		library->set_ops(scratch, slots);
		for (size_t op = 0; op < ABI_OPS; op++) {
			/* Unreachable as yet, but the slots are sorted. */
			if (op == OP(create_cq_ex) ?
				    after_create_cq :
				    holds_marker(context, op)) {
				layout->slots[op] = slot;
				sightings[op]++;
				claims++;
			}
		}
		if (claims > 1)
			return false;
		after_create_cq = holds_marker(context, OP(create_cq));
	}
	for (size_t op = 0; op < ABI_OPS; op++)
		if (sightings[op] != 1)
			return false;
	return true;
}

/* The extended context grows at its front, and ends with the plain one. */
static bool find_context(void *scratch, struct ibv_device *device,
			 struct abi_layout *layout)
{
	for (size_t offset = -AT(advise_mr);
	     offset + sizeof(struct ibv_context) <= SCRATCH_SIZE;
	     offset += sizeof(void *)) {
		struct ibv_context *context = scratch + offset;
		const size_t *size = (void *)context + AT(sz);

		if (context->device == device) {
			layout->context_offset = offset;
			return context->abi_compat == __VERBS_ABI_IS_EXTENDED &&
			       *size == offset + sizeof(*context);
		}
	}
	return false;
}

static bool find_qp_flags(struct abi_layout *layout)
{
	/* Twice the room, in case this library reads past a whole abi_qp. */
	union abi_qp qps[2] = {};

	for (size_t word = offsetof(struct ibv_qp_ex, wr_abort) / 4;
	     word < sizeof(qps->words) / 4; word++) {
		qps->words[word] = ABI_QP_EXTENDED;
		if (ibv_qp_to_qp_ex(&qps->ibv)) {
			layout->qp_flags_word = word;
			return true;
		}
	}
	return false;
}

int abi_measure(const struct abi_library *library, struct ibv_device *device,
		struct abi_layout *layout)
{
	void *scratch =
		library->alloc_context(device, -1, SCRATCH_SIZE, NULL, 0);
	bool known;

	if (!scratch)
		return ENOMEM;
	known = find_context(scratch, device, layout) &&
		find_slots(library, scratch, layout) && find_qp_flags(layout);
	library->uninit_context(scratch);
	free(scratch);
	return known ? 0 : EPROTO;
}
