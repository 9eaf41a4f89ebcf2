// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <errno.h>
#include <string.h>

#include "card/engine/base.h"
#include "rule_verbs.h"
#include "spelling.h"

#define MOST_NAMES 4

/* The first name is the one that is printed. The others lead to the same call.
 */
static const struct verb {
	const char *names[MOST_NAMES];
	unsigned int traits;
} verbs[] = {
	{ { "unknown" }, 0 },
	{ { "ibv_open_device" }, 0 },
	{ { "ibv_query_device", "ibv_query_device_ex" }, 0 },
	{ { "ibv_query_port" }, 0 },
	{ { "ibv_query_gid", "ibv_query_gid_ex" }, 0 },
	{ { "ibv_query_pkey" }, 0 },
	{ { "ibv_query_rt_values_ex", "ibv_query_rt_values" }, 0 },
	{ { "ibv_get_async_event" }, 0 },
	{ { "ibv_alloc_pd" }, 0 },
	{ { "ibv_alloc_parent_domain" }, 0 },
	{ { "ibv_dealloc_pd" }, 0 },
	{ { "ibv_alloc_td" }, 0 },
	{ { "ibv_dealloc_td" }, 0 },
	{ { "ibv_open_xrcd" }, 0 },
	{ { "ibv_close_xrcd" }, 0 },
	{ { "ibv_reg_mr", "ibv_reg_mr_iova", "ibv_reg_mr_iova2",
	    "rdma_reg_msgs" },
	  0 },
	{ { "ibv_rereg_mr" }, 0 },
	{ { "ibv_advise_mr" }, 0 },
	{ { "ibv_dereg_mr", "rdma_dereg_mr" }, 0 },
	{ { "ibv_alloc_mw" }, 0 },
	{ { "ibv_bind_mw" }, VERB_ON_QP },
	{ { "ibv_dealloc_mw" }, 0 },
	{ { "ibv_create_ah", "ibv_create_ah_from_wc" }, 0 },
	{ { "ibv_destroy_ah" }, 0 },
	{ { "ibv_create_comp_channel" }, 0 },
	{ { "ibv_create_cq", "ibv_create_cq_ex" }, 0 },
	{ { "ibv_resize_cq" }, 0 },
	{ { "ibv_modify_cq" }, 0 },
	{ { "ibv_destroy_cq" }, 0 },
	{ { "ibv_poll_cq" }, VERB_ON_DATA_PATH },
	{ { "ibv_start_poll" }, VERB_ON_DATA_PATH },
	{ { "ibv_next_poll" }, VERB_ON_DATA_PATH },
	{ { "ibv_req_notify_cq" }, VERB_ON_DATA_PATH },
	{ { "ibv_get_cq_event" }, 0 },
	{ { "ibv_create_srq", "ibv_create_srq_ex", "rdma_create_srq" }, 0 },
	{ { "ibv_get_srq_num" }, 0 },
	{ { "ibv_modify_srq" }, 0 },
	{ { "ibv_query_srq" }, 0 },
	{ { "ibv_destroy_srq" }, 0 },
	{ { "ibv_post_srq_recv" }, VERB_ON_DATA_PATH },
	{ { "ibv_create_qp", "ibv_create_qp_ex", "rdma_create_qp",
	    "rdma_create_qp_ex" },
	  0 },
	{ { "ibv_open_qp" }, 0 },
	{ { "ibv_modify_qp" }, VERB_ON_QP },
	{ { "ibv_query_qp" }, VERB_ON_QP },
	{ { "ibv_destroy_qp" }, VERB_ON_QP },
	{ { "ibv_post_send", "rdma_post_send" },
	  VERB_ON_QP | VERB_ON_DATA_PATH },
	{ { "ibv_wr_complete" }, VERB_ON_QP | VERB_ON_DATA_PATH },
	{ { "ibv_post_recv", "ibv_post_receive", "rdma_post_recv" },
	  VERB_ON_QP | VERB_ON_DATA_PATH },
	{ { "ibv_attach_mcast" }, VERB_ON_QP },
	{ { "ibv_detach_mcast" }, VERB_ON_QP },
	{ { "rdma_create_event_channel" }, 0 },
	{ { "rdma_get_cm_event" }, 0 },
	{ { "rdma_create_id" }, 0 },
	{ { "rdma_destroy_id" }, 0 },
	{ { "rdma_migrate_id" }, 0 },
	{ { "rdma_set_option" }, 0 },
	{ { "rdma_bind_addr", "rdma_bind" }, 0 },
	{ { "rdma_listen" }, 0 },
	{ { "rdma_resolve_addr" }, 0 },
	{ { "rdma_resolve_route" }, 0 },
	{ { "rdma_init_qp_attr" }, 0 },
	{ { "rdma_connect" }, 0 },
	{ { "rdma_accept" }, 0 },
	{ { "rdma_establish" }, 0 },
	{ { "rdma_reject" }, 0 },
	{ { "rdma_notify" }, 0 },
	{ { "rdma_disconnect" }, 0 },
	{ { "rdma_join_multicast", "rdma_join_multicast_ex" }, 0 },
	{ { "rdma_leave_multicast" }, 0 },
};

static const char *const out_of_reach[] = {
	"ibv_get_device_list",	    "ibv_free_device_list",
	"ibv_close_device",	    "ibv_fork_init",
	"ibv_destroy_comp_channel", "ibv_ack_cq_events",
	"ibv_ack_async_event",	    "rdma_getaddrinfo",
	"rdma_ack_cm_event",	    "rdma_destroy_event_channel",
};

/* People leave the prefix out, use the kernel's, or add parentheses. */
static bool is_call(const char *text, const char *name)
{
	const char *stem = strchr(name, '_') + 1;
	const char *rest = after_word(text, name) ?: after_word(text, stem);

	if (!rest && after_word(text, "ib"))
		rest = after_word(after_word(text, "ib"), stem);
	return rest && (!*rest || is_word(rest, "()") || is_word(rest, "(3)"));
}

unsigned int verb_find(const char *text)
{
	for (unsigned int verb = 1; verb < ARRAY_SIZE(verbs); verb++)
		for (size_t i = 0; i < MOST_NAMES && verbs[verb].names[i]; i++)
			if (is_call(text, verbs[verb].names[i]))
				return verb;
	return 0;
}

const char *verb_name(unsigned int verb)
{
	return verbs[verb < ARRAY_SIZE(verbs) ? verb : 0].names[0];
}

bool verb_has(unsigned int verb, enum verb_trait trait)
{
	return verb < ARRAY_SIZE(verbs) && verbs[verb].traits & trait;
}

bool verb_is_out_of_reach(const char *text)
{
	for (size_t i = 0; i < ARRAY_SIZE(out_of_reach); i++)
		if (is_call(text, out_of_reach[i]))
			return true;
	return false;
}

int errno_find(const char *text)
{
	/* The C library has one name for each number. */
	static const struct card_name aliases[] = {
		{ "ENOTSUP", ENOTSUP },
		{ "EWOULDBLOCK", EWOULDBLOCK },
		{ "EDEADLOCK", EDEADLOCK },
		{ "out of memory", ENOMEM },
		{},
	};
	const struct card_name *alias = find_name(aliases, text);
	__u32 number;

	if (alias)
		return alias->value;
	if (read_integer(text + (*text == '-'), &number))
		return number <= EHWPOISON && strerrorname_np(number) ? number :
									0;
	for (int error = 1; error <= EHWPOISON; error++) {
		const char *name = strerrorname_np(error);

		if (name && (is_word(text, name) || is_word(text, name + 1) ||
			     is_word(text, strerrordesc_np(error))))
			return error;
	}
	return 0;
}
