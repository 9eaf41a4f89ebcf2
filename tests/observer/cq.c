// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Completion queues and their channels. */
#include <fcntl.h>

#include "observer.h"

static void try_size(const char *name, int size)
{
	struct ibv_cq *made;

	about("CQ of %s", name);
	made = MAKE("create", ibv_create_cq(context, size, NULL, NULL, 0));
	if (made)
		SHOW(*made, cqe);
	made = NEED(ibv_create_cq(context, 20, NULL, NULL, 0));
	CALL("resize", ibv_resize_cq(made, size));
	answer("cqe after resize", "%d", made->cqe);
}

static void create_extended(void)
{
	for (int bit = 0; bit < 13; bit++) {
		struct ibv_cq_init_attr_ex attr = { .cqe = 1,
						    .wc_flags = 1 << bit };

		about("create_cq_ex, bit %d", bit);
		MAKE("in wc_flags", ibv_create_cq_ex(context, &attr));
		if (bit > 2)
			continue;
		attr.wc_flags = 0;
		attr.comp_mask = IBV_CQ_INIT_ATTR_MASK_FLAGS;
		attr.flags = 1 << bit;
		MAKE("in flags", ibv_create_cq_ex(context, &attr));
		attr.comp_mask = 1 << bit;
		attr.parent_domain = pd;
		MAKE("in comp_mask", ibv_create_cq_ex(context, &attr));
	}
}

static void use_channel(void)
{
	struct ibv_comp_channel *channel, other = { .context = context };
	struct ibv_cq *made, *woken;
	void *cookie;

	about("channel");
	channel = NEED(ibv_create_comp_channel(context));
	answer("flags", "%#x", fcntl(channel->fd, F_GETFD));
	made = NEED(ibv_create_cq(context, 1, NULL, channel, 0));
	CALL("O_NONBLOCK", fcntl(channel->fd, F_SETFL, O_NONBLOCK));
	CALL("arm", ibv_req_notify_cq(made, 0));
	CALL("get_cq_event", ibv_get_cq_event(channel, &woken, &cookie));
	CALL("destroy with a CQ", ibv_destroy_comp_channel(channel));
	CALL("destroy its CQ", ibv_destroy_cq(made));
	CALL("destroy", ibv_destroy_comp_channel(channel));
	other.fd = context->async_fd;
	MAKE("async_fd as one", ibv_create_cq(context, 1, NULL, &other, 0));
	other.fd = open("/dev/null", O_RDONLY);
	MAKE("/dev/null as one", ibv_create_cq(context, 1, NULL, &other, 0));
	close(other.fd);
	MAKE("a closed one", ibv_create_cq(context, 1, NULL, &other, 0));
}

void observe_cqs(void)
{
	struct ibv_modify_cq_attr change = { IBV_CQ_ATTR_MODERATE, { 4, 10 } };
	struct ibv_wc wc;

	try_size("0", 0);
	try_size("1", 1);
	try_size("31", 31);
	try_size("32", 32);
	try_size("1000", 1000);
	try_size("-1", -1);
	try_size("max_cqe + 1", device.max_cqe + 1);
	create_extended();
	use_channel();

	about("CQ");
	MAKE("vector -1", ibv_create_cq(context, 1, NULL, NULL, -1));
	MAKE("last vector", ibv_create_cq(context, 1, NULL, NULL,
					  context->num_comp_vectors - 1));
	MAKE("vector past the last",
	     ibv_create_cq(context, 1, NULL, NULL, context->num_comp_vectors));
	answer("poll", "%d", ibv_poll_cq(cq, 1, &wc));
	answer("poll for none", "%d", ibv_poll_cq(cq, 0, &wc));
	CALL("arm with no channel", ibv_req_notify_cq(cq, 1));
	CALL("moderate", ibv_modify_cq(cq, &change));
	CALL_UNKNOWN("moderate unknown", cq, ibv_modify_cq(cq, &change));
	change.attr_mask = 0;
	CALL("modify nothing", ibv_modify_cq(cq, &change));
	change.attr_mask = 2;
	CALL("modify with unknown mask", ibv_modify_cq(cq, &change));
	CALL_UNKNOWN("resize unknown", cq, ibv_resize_cq(cq, 1000));
	CALL_UNKNOWN("destroy unknown", cq, ibv_destroy_cq(cq));
	NEED(create_qp(IBV_QPT_RC));
	CALL("destroy with a QP", ibv_destroy_cq(cq));
}
