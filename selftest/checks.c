// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The checks of each transport, and their lines in the report. */
#include <stdio.h>
#include <string.h>

#include "selftest.h"

/* Many packets and pages, with a part of one at each end. */
#define LONG_MESSAGE  60001
#define SHORT_MESSAGE 100
/* Enough to go round every ring more than once, spare entries included. */
#define LISTS	   40
#define LIST_SIZE  8
#define LINE_WIDTH 80

static bool run_one(struct pair *pair, struct request request)
{
	return run_requests(pair, &request, 1);
}

static bool check_sizes(struct pair *pair, int opcode)
{
	const uint32_t sizes[] = { 1, 128 << pair->port->attr.active_mtu,
				   LONG_MESSAGE };
	const int count = ARRAY_SIZE(sizes) - (pair->type == IBV_QPT_UD);

	for (int i = 0; i < count; i++) {
		if (!run_one(pair, (struct request){ .opcode = opcode,
						     .length = sizes[i] })) {
			const size_t used = strlen(pair->failure);

			snprintf(pair->failure + used, REASON_SIZE - used,
				 " (length %u)", sizes[i]);
			return false;
		}
	}
	return true;
}

static bool check_word(struct pair *pair, int opcode)
{
	return run_one(pair, (struct request){ .opcode = opcode, .length = 8 });
}

static bool check_compare_and_swap(struct pair *pair, int opcode)
{
	return check_word(pair, opcode) &&
	       run_one(pair, (struct request){ .opcode = opcode,
					       .length = 8,
					       .compares_unequal = true });
}

static bool check_flush(struct pair *pair, int opcode)
{
	return run_one(pair, (struct request){ .opcode = IBV_WR_RDMA_WRITE,
					       .length = SHORT_MESSAGE }) &&
	       run_one(pair, (struct request){ .opcode = opcode,
					       .length = SHORT_MESSAGE });
}

static bool check_inline(struct pair *pair, int opcode)
{
	return run_one(pair, (struct request){ .opcode = opcode,
					       .length = INLINE_SIZE,
					       .is_inline = true });
}

/* Every other request is a WRITE, on a transport that has them. */
static bool check_lists(struct pair *pair, int opcode)
{
	struct request list[LIST_SIZE];

	for (int i = 0; i < LIST_SIZE; i++)
		list[i] = (struct request){
			.opcode = i % 2 && !pair->ah ? IBV_WR_RDMA_WRITE :
						       opcode,
			.length = SHORT_MESSAGE + i,
		};
	for (int i = 0; i < LISTS; i++)
		if (!run_requests(pair, list, LIST_SIZE))
			return false;
	return true;
}

/* The second event shows that the interrupt was armed again. */
static bool check_events(struct pair *pair, int opcode)
{
	for (int i = 0; i < 2; i++)
		if (!called(pair, "ibv_req_notify_cq",
			    ibv_req_notify_cq(pair->receive_cq, false)) ||
		    !check_word(pair, opcode) || !await_cq_event(pair))
			return false;
	return true;
}

static bool check_error_state(struct pair *pair, int opcode)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_ERR };
	struct ibv_wc wc;

	for (int i = 0; i < LIST_SIZE; i++)
		if (!post_receive(pair, i, GRH_SIZE, SHORT_MESSAGE))
			return false;
	if (!called(pair, "ibv_modify_qp to ERR",
		    ibv_modify_qp(pair->responder, &attr, IBV_QP_STATE)))
		return false;
	for (int i = 0; i < LIST_SIZE; i++)
		if (!await_completion(pair, pair->receive_cq, i,
				      IBV_WC_WR_FLUSH_ERR, &wc))
			return false;
	return true;
}

/* Opens the responder's half of the memory, and WRITEs through the MW. */
static bool bind_mw(struct pair *pair)
{
	struct ibv_mw_bind bind = {
		.send_flags = IBV_SEND_SIGNALED,
		.bind_info = { pair->mr, (uintptr_t)pair->memory + HALF_SIZE,
			       HALF_SIZE, IBV_ACCESS_REMOTE_WRITE },
	};
	struct ibv_send_wr wr = {
		.opcode = IBV_WR_BIND_MW,
		.send_flags = IBV_SEND_SIGNALED,
		.bind_mw = { pair->mw, ibv_inc_rkey(pair->mw->rkey),
			     bind.bind_info },
	};
	struct ibv_send_wr *bad;
	struct ibv_wc wc;

	if (pair->mw->type == IBV_MW_TYPE_1) {
		if (!called(pair, "ibv_bind_mw",
			    ibv_bind_mw(pair->responder, pair->mw, &bind)))
			return false;
	} else {
		if (!called(pair, "ibv_post_send",
			    ibv_post_send(pair->responder, &wr, &bad)))
			return false;
		pair->mw->rkey = wr.bind_mw.rkey;
	}
	return await_success(pair, pair->send_cq, 0, IBV_WC_BIND_MW, &wc) &&
	       run_one(pair, (struct request){ .opcode = IBV_WR_RDMA_WRITE,
					       .length = SHORT_MESSAGE,
					       .uses_mw = true });
}

static bool check_bind(struct pair *pair, int opcode)
{
	pair->mw = ibv_alloc_mw(pair->pd, pair->features & USES_MW_1 ?
						  IBV_MW_TYPE_1 :
						  IBV_MW_TYPE_2);
	return created(pair, "ibv_alloc_mw", pair->mw) && bind_mw(pair);
}

static bool invalidate_locally(struct pair *pair)
{
	struct ibv_send_wr wr = { .opcode = IBV_WR_LOCAL_INV,
				  .send_flags = IBV_SEND_SIGNALED,
				  .invalidate_rkey = pair->mw->rkey };
	struct ibv_send_wr *bad;
	struct ibv_wc wc;

	return called(pair, "ibv_post_send",
		      ibv_post_send(pair->responder, &wr, &bad)) &&
	       await_success(pair, pair->send_cq, 0, IBV_WC_LOCAL_INV, &wc);
}

/* A type 2 MW can be bound again only if it has been invalidated. */
static bool check_invalidation(struct pair *pair, int opcode)
{
	const struct request send = { .opcode = opcode,
				      .length = SHORT_MESSAGE,
				      .uses_mw = true };

	return check_bind(pair, opcode) &&
	       (opcode == IBV_WR_LOCAL_INV ? invalidate_locally(pair) :
					     run_one(pair, send)) &&
	       bind_mw(pair);
}

#define RC  (1 << IBV_QPT_RC)
#define UC  (1 << IBV_QPT_UC)
#define UD  (1 << IBV_QPT_UD)
#define XRC (1 << IBV_QPT_XRC_SEND)
#define ALL (RC | UC | UD | XRC)

static const struct check {
	const char *name;
	bool (*run)(struct pair *pair, int opcode);
	int opcode;
	unsigned int transports;
	unsigned int features;
} checks[] = {
	{ "send", check_sizes, IBV_WR_SEND, ALL, 0 },
	{ "send_imm", check_sizes, IBV_WR_SEND_WITH_IMM, ALL, 0 },
	{ "write", check_sizes, IBV_WR_RDMA_WRITE, RC | UC | XRC, 0 },
	{ "write_imm", check_sizes, IBV_WR_RDMA_WRITE_WITH_IMM, RC | UC | XRC,
	  0 },
	{ "read", check_sizes, IBV_WR_RDMA_READ, RC | XRC, 0 },
	{ "fetch_add", check_word, IBV_WR_ATOMIC_FETCH_AND_ADD, RC | XRC,
	  USES_ATOMICS },
	{ "cmp_swap", check_compare_and_swap, IBV_WR_ATOMIC_CMP_AND_SWP,
	  RC | XRC, USES_ATOMICS },
	{ "atomic_write", check_word, WR_ATOMIC_WRITE, RC | XRC,
	  USES_ATOMIC_WRITE },
	{ "flush", check_flush, WR_FLUSH, RC | XRC, USES_FLUSH },
	{ "bind_mw1", check_bind, IBV_WR_BIND_MW, RC | UC, USES_MW_1 },
	{ "bind_mw2", check_bind, IBV_WR_BIND_MW, RC | UC, USES_MW_2 },
	{ "local_inv", check_invalidation, IBV_WR_LOCAL_INV, RC, USES_MW_2 },
	{ "send_inv", check_invalidation, IBV_WR_SEND_WITH_INV, RC, USES_MW_2 },
	{ "inline", check_inline, IBV_WR_SEND, ALL, USES_INLINE },
	{ "srq", check_sizes, IBV_WR_SEND, RC | UD, USES_SRQ },
	{ "lists", check_lists, IBV_WR_SEND, ALL, 0 },
	{ "events", check_events, IBV_WR_SEND, ALL, 0 },
	{ "error_state", check_error_state, 0, RC | UC | UD, 0 },
};

enum outcome {
	NOT_APPLICABLE,
	NOT_OFFERED,
	PASSED,
	FAILED,
};

static unsigned int offered_features(const struct ibv_device_attr_ex *device)
{
	const unsigned int flags = device->orig_attr.device_cap_flags;
	unsigned int features = USES_INLINE;

	if (device->orig_attr.max_srq)
		features |= USES_SRQ;
	if (device->orig_attr.atomic_cap != IBV_ATOMIC_NONE)
		features |= USES_ATOMICS;
	if (flags & IBV_DEVICE_MEM_WINDOW)
		features |= USES_MW_1;
	if (flags &
	    (IBV_DEVICE_MEM_WINDOW_TYPE_2A | IBV_DEVICE_MEM_WINDOW_TYPE_2B))
		features |= USES_MW_2;
	if (device->device_cap_flags_ex & DEVICE_ATOMIC_WRITE)
		features |= USES_ATOMIC_WRITE;
	if (device->device_cap_flags_ex & DEVICE_FLUSH_GLOBAL)
		features |= USES_FLUSH;
	return features;
}

static enum outcome run_check(struct pair *pair, const struct check *check)
{
	const struct ibv_device_attr_ex *device = pair->port->device;

	if (!(check->transports & 1 << pair->type))
		return NOT_APPLICABLE;
	if (check->features & ~offered_features(device) ||
	    (pair->type == IBV_QPT_XRC_SEND &&
	     !(device->orig_attr.device_cap_flags & IBV_DEVICE_XRC)))
		return NOT_OFFERED;
	if (pair_open(pair))
		check->run(pair, check->opcode);
	pair_close(pair);
	if (pair->is_unsupported)
		return NOT_OFFERED;
	return *pair->failure ? FAILED : PASSED;
}

/* Returns how many checks had that outcome. */
static int print_names(const char *transport, const char *label,
		       const enum outcome *outcomes, enum outcome wanted)
{
	int count = 0, indent = 0, column = 0;

	for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
		if (outcomes[i] != wanted)
			continue;
		if (!count++)
			column = indent = printf("  %-4s%s:", transport, label);
		if (column + strlen(checks[i].name) >= LINE_WIDTH)
			column = printf("\n%*s", indent, "") - 1;
		column += printf(" %s", checks[i].name);
	}
	if (count)
		putchar('\n');
	return count;
}

static void check_transport(const struct port *port, enum ibv_qp_type type,
			    const char *name, struct tally *tally)
{
	enum outcome outcomes[ARRAY_SIZE(checks)];
	bool is_offered = false;

	for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
		struct pair pair = { .port = port,
				     .type = type,
				     .features = checks[i].features };

		outcomes[i] = run_check(&pair, &checks[i]);
		is_offered |= outcomes[i] == PASSED || outcomes[i] == FAILED;
		if (outcomes[i] == FAILED) {
			printf("  %-4sFAILED %s: %s\n", name, checks[i].name,
			       pair.failure);
			tally->failed++;
		}
	}
	if (!is_offered) {
		printf("  %-4snot offered\n", name);
		return;
	}
	tally->passed += print_names(name, "passed", outcomes, PASSED);
	print_names(name, "not offered", outcomes, NOT_OFFERED);
}

void check_port(const struct port *port, struct tally *tally)
{
	check_transport(port, IBV_QPT_RC, "RC", tally);
	check_transport(port, IBV_QPT_UC, "UC", tally);
	check_transport(port, IBV_QPT_UD, "UD", tally);
	check_transport(port, IBV_QPT_XRC_SEND, "XRC", tally);
}
