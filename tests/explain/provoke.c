// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <arpa/inet.h>

#include "provoke.h"

void open_two(enum ibv_qp_type type)
{
	a = open_end(.type = type);
	b = open_end(.type = type, .apart = true);
}

void connect_two(enum ibv_qp_type type)
{
	open_two(type);
	connect_ends(a, b);
}

void expect_failure(const char *status, const char *reason)
{
	assert_int_not_equal(next_completion(a, a->send_cq).status,
			     IBV_WC_SUCCESS);
	expect_line(a, "QP %#x: request *, fails with %s: %s", a->qpn, status,
		    reason);
}

void expect_refusal(struct work work, const char *status, const char *reason)
{
	post_work(a, work);
	next_event(b);
	expect_line(b,
		    "QP %#x: a * of %u bytes from QP %#x *refused with %s: %s",
		    b->qpn, work.sges[0].length, a->qpn, status, reason);
	expect_failure(status, reason);
}

void expect_bad_rkey(struct ibv_sge target, const char *flaw)
{
	expect_refusal(aimed_at(IBV_WR_RDMA_WRITE, target), "rem_access_err",
		       text("the responder's rkey %#x %s", target.lkey, flaw));
	reconnect();
}

void expect_silence(struct ibv_qp_attr own, const char *reason)
{
	char gid[INET6_ADDRSTRLEN];

	own.timeout = 1;
	own.retry_cnt = 2;
	bring_up(a, own, IBV_QPS_RTS);
	post(a, IBV_WR_RDMA_WRITE, 1, 0, 8);
	expect_send_error(a, 1, IBV_WC_RETRY_EXC_ERR);
	expect_line(
		a,
		"QP %#x: request 1 (wr_id 0x1), a WRITE to QP %#x at %s, fails with retry_exc_err (retry_cnt 2, timeout 1): %s",
		a->qpn, own.dest_qp_num,
		own.ah_attr.dlid || !own.ah_attr.is_global ?
			text("LID %u", own.ah_attr.dlid) :
			text("GID %s",
			     inet_ntop(AF_INET6, &own.ah_attr.grh.dgid, gid,
				       sizeof(gid))),
		reason);
	move_to(a, IBV_QPS_RESET);
}

void expect_bad_receive(struct work work, const char *status,
			const char *reason)
{
	post_work(a, work);
	assert_int_not_equal(next_completion(b, b->recv_cq).status,
			     IBV_WC_SUCCESS);
	expect_line(
		b,
		"QP %#x: a %s* of %u bytes from QP %#x moves this QP to ERR, and its receive (wr_id *) fails with %s: %s",
		b->qpn,
		work.wr.opcode == IBV_WR_RDMA_WRITE_WITH_IMM ? "WRITE" : "SEND",
		work.sges[0].length, a->qpn, status, reason);
}

void mfhca(const char *arguments)
{
	char *command;

	assert_true(asprintf(&command, "'%s' %s >/dev/null", MFHCA_COMMAND,
			     arguments) > 0);
	/* NOLINTNEXTLINE(cert-env33-c) */
	assert_int_equal(system(command), 0);
	free(command);
}

void plug(struct end *end, bool plugged)
{
	struct ibv_async_event event;

	mfhca(text("link %s %u:%u", plugged ? "up" : "down",
		   end->options.device, end->options.port));
	assert_true(is_readable(end->context->async_fd, PATIENCE_MS));
	assert_int_equal(ibv_get_async_event(end->context, &event), 0);
	ibv_ack_async_event(&event);
	assert_int_equal(event.event_type,
			 plugged ? IBV_EVENT_PORT_ACTIVE : IBV_EVENT_PORT_ERR);
	if (!plugged)
		expect_line(
			end,
			"port %u of mfhca%u is down; 'mfhca link up' puts its cable back",
			end->options.port, end->options.device);
}
