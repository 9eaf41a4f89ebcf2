// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* What reaches a standard error, which two ends may share. */
#include <fnmatch.h>
#include <sys/mman.h>

#include "provoke.h"

#define FLOOD 100

static int ours, theirs;

/* A process keeps the standard error that it first opened a device with. */
static struct end *open_on(int terminal, struct options options)
{
	const int saved = dup(STDERR_FILENO);
	struct end *end;

	dup2(terminal, STDERR_FILENO);
	end = open_end_with(options);
	dup2(saved, STDERR_FILENO);
	close(saved);
	return end;
}

static void connect_with(int terminal, enum ibv_qp_type type)
{
	a = open_on(ours, (struct options){ .type = type });
	b = open_on(terminal, (struct options){ .type = type, .apart = true });
	connect_ends(a, b);
}

/* The terminal must have had this one line, and is wiped. */
static void expect_only(int terminal, const char *words)
{
	char seen[4096] = "";

	assert_true(pread(terminal, seen, sizeof(seen) - 1, 0) >= 0);
	assert_int_equal(ftruncate(terminal, 0), 0);
	lseek(terminal, 0, SEEK_SET);
	if (strchr(seen, '\n') != strrchr(seen, '\n') ||
	    fnmatch(text("mfhca: *%s\n", words), seen, 0))
		fail_msg("expected\n%s\nbut read\n%s", words, seen);
}

static void send_too_much(void)
{
	receive(b, 7, 0, 4);
	post(a, IBV_WR_SEND, 5, 0, 8);
	next_completion(a, a->send_cq);
	expect_receive_error(b, 7, IBV_WC_LOC_LEN_ERR);
}

static void one_line_tells_of_a_send_and_its_receive(void **state)
{
	connect_with(ours, IBV_QPT_RC);
	send_too_much();
	expect_only(
		ours,
		text("QP %#x: request 1 (wr_id 0x5), a SEND, fails with rem_inv_req_err: the receive has room for 4 bytes, but needs 8; the responder, QP %#x, moves to ERR, and its receive (wr_id 0x7) fails with loc_len_err",
		     a->qpn, b->qpn));

	/* The next request 1 is another. */
	reconnect();
	post(a, IBV_WR_SEND, 5, BUFFER_SIZE, 8);
	expect_only(ours,
		    "request 1 (wr_id 0x5), a SEND, fails with loc_prot*");
}

static void one_line_tells_of_a_refused_write(void **state)
{
	connect_with(ours, IBV_QPT_RC);
	expect_rejection(aimed_at(IBV_WR_RDMA_WRITE,
				  sge_at(b, BUFFER_SIZE - 1, 8)),
			 IBV_WC_REM_ACCESS_ERR, IBV_EVENT_QP_ACCESS_ERR);
	expect_only(
		ours,
		text("a WRITE, fails with rem_access_err: * by 7 bytes; the responder, QP %#x, moves to ERR",
		     b->qpn));
}

static void one_line_tells_of_a_uc_send_and_its_receive(void **state)
{
	connect_with(ours, IBV_QPT_UC);
	send_too_much();
	expect_only(ours, "a SEND, is dropped: * fails with loc_len_err");
}

static void each_of_two_terminals_has_its_own_line(void **state)
{
	connect_with(theirs, IBV_QPT_RC);
	send_too_much();
	expect_only(ours, "a SEND, fails with rem_inv_req_err: * needs 8");
	expect_only(theirs, "its receive (wr_id 0x7) fails with * needs 8");
}

/* This one also runs across a wire, whose NAK gives no reason. */
static void the_requester_is_told_its_wr_id(void **state)
{
	connect_with(ours, IBV_QPT_RC);
	expect_traffic(a);
	send_too_much();
	expect_only(
		ours,
		"request 2 (wr_id 0x5), a SEND, fails with rem_inv_req_err: *");
}

static void one_line_tells_of_a_datagram_and_its_receive(void **state)
{
	struct ibv_sge sge;

	connect_with(ours, IBV_QPT_UD);
	sge = sge_at(b, BUFFER_SIZE, 64);
	assert_int_equal(try_receive(b, 7, &sge, 1), 0);
	post(a, IBV_WR_SEND, 5, 0, 8);
	expect_receive_error(b, 7, IBV_WC_LOC_PROT_ERR);
	expect_only(ours, "a SEND, is dropped: * fails with loc_prot_err");
}

static void flood(size_t length)
{
	for (int i = 0; i < FLOOD; i++) {
		post(a, IBV_WR_SEND, 1, 0, length);
		expect_sent(a, 1);
	}
}

static void drops_for_one_reason_get_one_line(void **state)
{
	connect_with(theirs, IBV_QPT_UD);
	flood(8);
	expect_only(ours, "is dropped: the responder has no receive posted");
	expect_only(theirs, "is dropped: the responder has no receive posted");

	receive(b, 1, 0, GRH_SIZE);
	flood(8);
	expect_only(ours, "is dropped: the receive has room for 40 *");
	expect_only(theirs, "is dropped: the receive has room for 40 *");
}

static void one_terminal_hears_of_a_drop_once(void **state)
{
	connect_with(ours, IBV_QPT_UD);
	flood(8);
	expect_only(ours, "request 1 * is dropped: the responder has no *");
}

static void change_link(const char *command)
{
	struct ibv_async_event event;

	mfhca(command);
	assert_int_equal(ibv_get_async_event(a->context, &event), 0);
	ibv_ack_async_event(&event);
}

static void one_terminal_hears_of_a_port_once(void **state)
{
	connect_with(ours, IBV_QPT_UD);
	change_link("link down");
	change_link("link up");
	expect_only(ours, "port 1 of mfhca0 is down; *");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(one_line_tells_of_a_send_and_its_receive),
		TEST(one_line_tells_of_a_refused_write),
		TEST(one_line_tells_of_a_uc_send_and_its_receive),
		TEST(one_line_tells_of_a_datagram_and_its_receive),
		APART(the_requester_is_told_its_wr_id),
		TEST(each_of_two_terminals_has_its_own_line),
		TEST(drops_for_one_reason_get_one_line),
		TEST(one_terminal_hears_of_a_drop_once),
		TEST(one_terminal_hears_of_a_port_once),
	};

	ours = memfd_create("ours", 0);
	theirs = memfd_create("theirs", 0);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
