// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* What a stranger or a broken peer may send, and what each end then says. */
#include <errno.h>
#include <fnmatch.h>

#include "card/roce/icrc.h"
#include "roce/rig.h"

#define LOG_MTU 10
#define MTU	(1U << LOG_MTU)
#define SIZE	(8 * MTU)
#define PSN	100

static struct end *a, *b, *bystander;
static char data[2 * MTU],
	bytes[ROCE_LARGEST_PACKET] __attribute__((aligned(4)));
static struct roce_packet answer;
static unsigned int answers;
static int send_error;

static void note_answer(const struct card_datagram *packet)
{
	assert_true(packet_parse(&answer, packet->bytes, packet->length));
	answers++;
}

static int give_error(const struct card_datagram *datagram)
{
	return send_error;
}

static int set_up(void **state)
{
	rig_open(*state);
	rig.sent = note_answer;
	rig.send_error = give_error;
	a = rig_pair(MFHCA_RC, LOG_MTU, SIZE, PSN);
	b = a->peer;
	bystander = rig_pair(MFHCA_RC, LOG_MTU, SIZE, PSN)->peer;
	memset(data, 'x', sizeof(data));
	answers = 0;
	send_error = 0;
	return 0;
}

static void assert_untouched(const struct end *end)
{
	assert_null(memchr(end->memory, 'x', end->size));
}

static int tear_down(void **state)
{
	assert_untouched(bystander);
	assert_int_equal(bystander->qp->state, MFHCA_QP_RTS);
	rig_close();
	return 0;
}

static void expect_said(const char *pattern)
{
	if (fnmatch(pattern, rig.said, 0))
		fail_msg("expected \"%s\", not \"%s\"", pattern, rig.said);
	*rig.said = '\0';
}

static struct roce_packet good_write(void)
{
	return (struct roce_packet){
		.transport = MFHCA_RC,
		.opcode = MFHCA_WQE_WRITE,
		.is_first = true,
		.is_last = true,
		.wants_ack = true,
		.pkey = 0xffff,
		.qpn = b->qp->config.number,
		.psn = PSN,
		.rkey = b->key,
		.total_length = 8,
		.length = 8,
		.payload = data,
	};
}

static struct card_datagram wrap(const struct end *to,
				 struct roce_packet packet)
{
	struct card_datagram datagram = rig_datagram_for(to);

	datagram.bytes = bytes;
	datagram.length = datagram.packet_size = packet_size(&packet);
	packet_write(bytes, &packet);
	icrc_seal(rig.card->sw->wire, &datagram);
	return datagram;
}

static void deliver(struct card_datagram datagram)
{
	card_receive(rig.card->sw, &datagram, 1);
}

/* The QP is as it was, and so takes the good packet. */
static void assert_ignored(void)
{
	assert_untouched(b);
	deliver(wrap(b, good_write()));
	assert_memory_equal(b->memory, data, 8);
	assert_int_equal(answer.aeth_kind, MFHCA_AETH_ACK);
	assert_int_equal(answer.psn, PSN);
}

static void assert_refused_with(enum mfhca_nak_code code)
{
	assert_int_equal(answer.aeth_kind, MFHCA_AETH_NAK);
	assert_int_equal(answer.aeth_code, code);
	assert_int_equal(b->qp->state, MFHCA_QP_ERROR);
}

static void a_short_packet_is_dropped(void **state)
{
	struct card_datagram datagram = wrap(b, good_write());
	const __u32 whole = datagram.length;

	for (datagram.length = 0; datagram.length < whole; datagram.length++) {
		datagram.packet_size = datagram.length;
		deliver(datagram);
	}
	assert_int_equal(rig_counter(ROCE_MALFORMED) +
				 rig_counter(ROCE_BAD_ICRC),
			 whole);
	assert_int_equal(answers, 0);
	assert_ignored();
}

/* But for the BTH's fifth byte, which routers may change. */
static void each_flipped_bit_is_caught(void **state)
{
	const struct card_datagram datagram = wrap(b, good_write());

	for (__u32 bit = 0; bit < 8 * datagram.length; bit++) {
		if (bit / 8 == 4)
			continue;
		bytes[bit / 8] ^= 1 << bit % 8;
		deliver(datagram);
		bytes[bit / 8] ^= 1 << bit % 8;
	}
	assert_int_equal(answers, 0);
	assert_ignored();
}

static void nat_is_explained_once(void **state)
{
	struct card_datagram datagram = wrap(b, good_write());

	datagram.source_port++;
	deliver(datagram);
	deliver(datagram);
	assert_int_equal(rig_counter(ROCE_BAD_ICRC), 2);
	assert_ptr_equal(strchr(rig.said, '\n') + 1, strchr(rig.said, '\0'));
	expect_said(
		"a packet from *[.:]1 is dropped, as its ICRC is wrong; * no NAT *");
	assert_ignored();
}

static void a_stranger_is_not_heard(void **state)
{
	struct card_datagram datagram = wrap(b, good_write());

	datagram.source[15] = 9;
	rig_seal_and_deliver(&datagram);
	expect_said(
		"QP 0x41: a packet from *9 to *2 is dropped: this QP's dgid is *1, *");
	datagram = wrap(b, good_write());
	datagram.destination[15] = 9;
	rig_seal_and_deliver(&datagram);
	assert_int_equal(rig_counter(ROCE_WRONG_ADDRESS), 2);
	assert_int_equal(answers, 0);
	assert_ignored();
}

static void another_partition_transport_or_number_is_not_heard(void **state)
{
	struct roce_packet packets[] = { good_write(), good_write(),
					 good_write(), good_write() };

	packets[0].pkey = 0x8001;
	packets[1].transport = MFHCA_UC;
	packets[2].qpn += 1 << 20;
	packets[3].qpn = MFHCA_QP1;
	for (size_t i = 0; i < ARRAY_SIZE(packets); i++)
		deliver(wrap(b, packets[i]));
	assert_int_equal(rig_counter(ROCE_NOT_ADMITTED), ARRAY_SIZE(packets));
	assert_int_equal(answers, 0);
	assert_ignored();
}

static void a_gap_gets_one_nak(void **state)
{
	struct roce_packet packet = good_write();

	for (packet.psn = PSN + 1; packet.psn < PSN + 4; packet.psn++)
		deliver(wrap(b, packet));
	assert_int_equal(answers, 1);
	assert_int_equal(answer.aeth_kind, MFHCA_AETH_NAK);
	assert_int_equal(answer.aeth_code, MFHCA_NAK_SEQUENCE);
	assert_int_equal(answer.psn, PSN);
	assert_ignored();
}

static void a_duplicate_is_only_acknowledged(void **state)
{
	struct roce_packet packet = good_write();

	packet.psn--;
	deliver(wrap(b, packet));
	assert_int_equal(answers, 1);
	assert_ignored();
}

static void another_pds_key_is_refused(void **state)
{
	struct roce_packet packet = good_write();

	packet.rkey = bystander->key;
	deliver(wrap(b, packet));
	assert_refused_with(MFHCA_NAK_ACCESS);
}

static void a_write_cannot_outrun_its_length(void **state)
{
	struct roce_packet packet = good_write();

	packet.length = 12;
	deliver(wrap(b, packet));
	assert_refused_with(MFHCA_NAK_INVALID_REQUEST);
	assert_untouched(b);
}

static void a_middle_needs_a_first(void **state)
{
	struct roce_packet packet = good_write();

	packet.is_first = packet.is_last = false;
	packet.length = MTU;
	deliver(wrap(b, packet));
	assert_refused_with(MFHCA_NAK_INVALID_REQUEST);
	assert_untouched(b);
}

static void a_key_is_checked_for_each_packet(void **state)
{
	struct roce_packet packet = good_write();

	packet.is_last = false;
	packet.length = MTU;
	packet.total_length = 2 * MTU;
	deliver(wrap(b, packet));
	memset(b->memory, 0, MTU);
	card_mr(rig.card, b->key)->users = 0;
	packet.is_first = false;
	packet.is_last = true;
	packet.psn++;
	deliver(wrap(b, packet));
	assert_refused_with(MFHCA_NAK_ACCESS);
	assert_untouched(b);
}

static struct roce_packet response_to_a(__u8 opcode, __u32 psn)
{
	return (struct roce_packet){ .transport = MFHCA_RC,
				     .opcode = opcode,
				     .is_response = true,
				     .is_first = true,
				     .is_last = true,
				     .pkey = 0xffff,
				     .qpn = a->qp->config.number,
				     .psn = psn,
				     .payload = data };
}

static void post_from_a(__u8 opcode)
{
	rig_post(a, (struct wqe){
			    .opcode = opcode, .signaled = true, .length = 8 });
}

static void an_ack_completes_nothing_unsent_or_unanswered(void **state)
{
	post_from_a(MFHCA_WQE_READ);
	deliver(wrap(a, response_to_a(ROCE_ACKNOWLEDGE, PSN + 1)));
	deliver(wrap(a, response_to_a(ROCE_ACKNOWLEDGE, PSN)));
	assert_int_equal(a->sends_done, 0);
	/* The second has shown that the response was lost. */
	assert_int_equal(rig_counter(ROCE_RETRANSMITTED), 1);
}

static void a_long_response_is_not_placed(void **state)
{
	struct roce_packet packet = response_to_a(MFHCA_WQE_READ, PSN);

	post_from_a(MFHCA_WQE_READ);
	packet.length = 12;
	deliver(wrap(a, packet));
	assert_int_equal(a->sent->syndrome, MFHCA_SYN_BAD_RESPONSE);
	assert_untouched(a);
}

static void a_nak_is_explained_by_its_code(void **state)
{
	struct roce_packet packet = response_to_a(ROCE_ACKNOWLEDGE, PSN + 1);

	post_from_a(MFHCA_WQE_WRITE);
	post_from_a(MFHCA_WQE_WRITE);
	packet.aeth_kind = MFHCA_AETH_NAK;
	packet.aeth_code = MFHCA_NAK_ACCESS;
	deliver(wrap(a, packet));
	assert_int_equal(a->sent[0].syndrome, MFHCA_SYN_NONE);
	assert_int_equal(a->sent[1].syndrome, MFHCA_SYN_REMOTE_ACCESS);
	expect_said(
		"QP 0x40: request 2, * fails with *: the peer sent NAK 2 (remote access error): *");
}

static void a_read_that_is_no_longer_saved_is_explained(void **state)
{
	struct roce_packet read = good_write();

	read.opcode = MFHCA_WQE_READ;
	read.length = 0;
	for (int i = 0; i <= b->qp->config.max_dest_rd_atomic; i++, read.psn++)
		deliver(wrap(b, read));
	client_of(rig.card, 0)->debug_flags |= CARD_VERBOSE;
	answers = 0;
	read.psn = PSN + 1;
	deliver(wrap(b, read));
	expect_said("");
	read.psn = PSN;
	deliver(wrap(b, read));
	assert_int_equal(answers, 1);
	expect_said("*a READ * has come again, * keeps only the last 4; *");
}

static void expect_timeout(const char *pattern)
{
	const __u64 promised = 8 * (4096ULL << RIG_TIMEOUT);
	const __u32 done = a->sends_done;

	rig_run_until(rig.now + promised - 1);
	assert_int_equal(a->sends_done, done);
	rig_run_until(rig.now + NS_PER_SECOND / 1000);
	assert_int_equal(a->sent[done].syndrome, MFHCA_SYN_RETRY_EXCEEDED);
	expect_said(pattern);
}

static void silence_is_explained(void **state)
{
	post_from_a(MFHCA_WQE_WRITE);
	expect_timeout("*: the peer has never answered: *");
	assert_int_equal(answers, 8);
}

static void a_peer_that_stops_is_explained(void **state)
{
	post_from_a(MFHCA_WQE_WRITE);
	deliver(wrap(a, response_to_a(ROCE_ACKNOWLEDGE, PSN)));
	post_from_a(MFHCA_WQE_WRITE);
	expect_timeout("*: the peer has stopped answering: *");
	assert_true(rig_counter(ROCE_PROBES));
}

static void a_wrong_psn_is_explained(void **state)
{
	struct roce_packet packet = response_to_a(ROCE_ACKNOWLEDGE, 5);

	post_from_a(MFHCA_WQE_WRITE);
	packet.aeth_kind = MFHCA_AETH_NAK;
	deliver(wrap(a, packet));
	expect_timeout("*: its PSN is 0x64, but the peer expects 0x5; *");
}

static void a_large_mtu_is_explained(void **state)
{
	send_error = EMSGSIZE;
	post_from_a(MFHCA_WQE_WRITE);
	expect_timeout(
		"*: its packets are too large for the MTU of the route; *");
}

static void a_missing_route_is_explained(void **state)
{
	send_error = ENETUNREACH;
	post_from_a(MFHCA_WQE_WRITE);
	expect_timeout("*: this host has no route to that address\n");
}

static int refuse_segments(const struct card_datagram *datagram)
{
	return datagram->length > datagram->packet_size ? EIO : 0;
}

static void packets_go_singly_where_they_must(void **state)
{
	rig.send_error = refuse_segments;
	rig_post(a, (struct wqe){ .opcode = MFHCA_WQE_SEND, .length = SIZE });
	assert_int_equal(answers, SIZE / MTU);
}

/* A peer that does not split its READs, and has more behind one. */
static void a_long_read_takes_turns(void **state)
{
	const __u32 length = 3 << 20;
	struct roce_packet packet;

	b = rig_pair(MFHCA_RC, LOG_MTU, length, PSN)->peer;
	packet = good_write();
	packet.opcode = MFHCA_WQE_READ;
	packet.length = 0;
	packet.total_length = length;
	deliver(wrap(b, packet));
	assert_in_range(answers, 1, length / MTU - 1);

	packet = good_write();
	packet.psn += length / MTU;
	deliver(wrap(b, packet));
	rig_run_until(rig.now + NS_PER_SECOND);
	assert_untouched(b);
	assert_int_equal(answers, length / MTU + 1);
	assert_int_equal(answer.aeth_kind, MFHCA_AETH_NAK);
	assert_int_equal(answer.psn, packet.psn);
}

/* By then the program has been told that it may take the key away. */
static void a_late_repeat_of_a_read_fails_nothing(void **state)
{
	struct roce_packet packet = good_write();

	packet.opcode = MFHCA_WQE_READ;
	packet.length = 0;
	deliver(wrap(b, packet));
	card_mr(rig.card, b->key)->users = 0;
	deliver(wrap(b, packet));
	assert_int_equal(b->qp->state, MFHCA_QP_RTS);
	assert_int_equal(answers, 1);

	packet.psn++;
	deliver(wrap(b, packet));
	assert_refused_with(MFHCA_NAK_ACCESS);
}

static void a_new_srq_does_not_get_the_rest_of_a_send(void **state)
{
	static __be32 wqes[2][8];
	struct card_srq *srq = card_srq(rig.card, RIG_SRQN);
	struct roce_packet packet;

	b = rig_pair(MFHCA_XRC, LOG_MTU, SIZE, PSN)->peer;
	for (int i = 0; i < 2; i++)
		*(struct mfhca_data_seg *)&wqes[i][4] =
			(struct mfhca_data_seg){ mfhca_to_be32(SIZE),
						 mfhca_to_be32(b->key), 0 };
	srq->ring = (struct card_ring){ .log_size = 1,
					.log_stride = 5,
					.shared = rig_on_bus(wqes) };
	srq->cq = b->qp->config.receive_cq;
	srq->doorbell_count = 2;
	srq->live = true;

	packet = good_write();
	packet.transport = MFHCA_XRC;
	packet.opcode = MFHCA_WQE_SEND;
	packet.srqn = RIG_SRQN;
	packet.is_last = false;
	packet.length = MTU;
	deliver(wrap(b, packet));
	assert_int_equal(answer.aeth_kind, MFHCA_AETH_ACK);
	/* What is left if the SRQ is destroyed, and another gets its number. */
	b->qp->responder.srq_wqe = 0;
	packet.is_first = false;
	packet.is_last = true;
	packet.psn++;
	deliver(wrap(b, packet));
	assert_int_equal(b->receives_done, 0);
	assert_refused_with(MFHCA_NAK_INVALID_REQUEST);
}

static void an_ack_waits_for_room_in_the_socket(void **state)
{
	send_error = EAGAIN;
	deliver(wrap(b, good_write()));
	rig_run_until(rig.now + NS_PER_SECOND / 1000);
	send_error = 0;
	rig_run_until(rig.now + NS_PER_SECOND / 1000);
	assert_int_equal(answers, 1);
	assert_int_equal(rig_next_timer(), CARD_NEVER);
}

static void a_full_socket_leaves_no_timer_on_uc(void **state)
{
	a = rig_pair(MFHCA_UC, LOG_MTU, SIZE, PSN);
	send_error = EAGAIN;
	post_from_a(MFHCA_WQE_WRITE);
	send_error = 0;
	assert_int_equal(rig_next_timer(), CARD_NEVER);
	assert_int_equal(a->sends_done, 1);
}

/* A probe may find the receive that the first packet lacked. */
static void no_timeout_runs_during_an_rnr_wait(void **state)
{
	const __u64 longest_wait = 655360000;
	struct roce_packet packet = response_to_a(ROCE_ACKNOWLEDGE, PSN);

	a->qp->config.retries = 0;
	post_from_a(MFHCA_WQE_SEND);
	post_from_a(MFHCA_WQE_SEND);
	packet.aeth_kind = MFHCA_AETH_RNR_NAK;
	deliver(wrap(a, packet));
	deliver(wrap(a, response_to_a(ROCE_ACKNOWLEDGE, PSN)));
	rig_run_until(rig.now + longest_wait);
	assert_int_equal(a->qp->state, MFHCA_QP_RTS);
	assert_int_equal(a->sends_done, 1);
	assert_int_equal(answers, 3);
}

static void old_responses_keep_a_read_waiting(void **state)
{
	struct roce_packet packet = response_to_a(MFHCA_WQE_READ, PSN);

	packet.length = 8;
	post_from_a(MFHCA_WQE_READ);
	post_from_a(MFHCA_WQE_READ);
	for (int ms = 0; ms < 1000; ms++) {
		deliver(wrap(a, packet));
		rig_run_until(rig.now + NS_PER_SECOND / 1000);
	}
	assert_int_equal(rig_counter(ROCE_RETRANSMITTED), 0);
	packet.psn++;
	deliver(wrap(a, packet));
	assert_int_equal(a->sends_done, 2);
	assert_int_equal(a->sent[1].syndrome, MFHCA_SYN_NONE);
}

static unsigned int responses;

static void count_response(const struct card_datagram *packet)
{
	note_answer(packet);
	responses += answer.opcode == MFHCA_WQE_READ;
}

static void a_late_fault_refuses_the_first_unsent_packet(void **state)
{
	struct roce_packet packet;

	b = rig_pair(MFHCA_RC, LOG_MTU, 256 * MTU, PSN)->peer;
	card_mr(rig.card, b->key)->pages.bus = RIG_FAR;
	rig.far_bytes = 200 * MTU;
	rig.sent = count_response;
	responses = 0;
	packet = good_write();
	packet.opcode = MFHCA_WQE_READ;
	packet.length = 0;
	packet.total_length = b->size;
	deliver(wrap(b, packet));
	assert_refused_with(MFHCA_NAK_OPERATION);
	assert_in_range(responses, 1, 200);
	assert_int_equal(answer.psn, PSN + responses);
}

#define TEST(name)                                             \
	{ #name, name, set_up, tear_down, NULL },              \
	{                                                      \
#name " (IPv6)", name, set_up, tear_down, &rig \
	}

static struct roce_packet good_flush(void)
{
	struct roce_packet packet = good_write();

	packet.opcode = MFHCA_WQE_FLUSH;
	packet.total_length = packet.length = 0;
	packet.flush_length = SIZE;
	packet.feth = MFHCA_FLUSH_GLOBAL;
	return packet;
}

static struct roce_packet good_atomic_write(void)
{
	struct roce_packet packet = good_write();

	packet.opcode = MFHCA_WQE_ATOMIC_WRITE;
	packet.length = 0;
	memcpy(&packet.operand, data, sizeof(packet.operand));
	return packet;
}

static void assert_answered(__u32 psn)
{
	assert_int_equal(answer.opcode, MFHCA_WQE_READ);
	assert_int_equal(answer.length, 0);
	assert_int_equal(answer.psn, psn);
}

/* Soft-RoCE sends more FLUSHes at once than the responder keeps. */
static void an_old_extension_is_answered_and_not_executed(void **state)
{
	struct roce_packet flush = good_flush();

	deliver(wrap(b, good_atomic_write()));
	assert_memory_equal(b->memory, data, 8);
	memset(b->memory, 0, 8);
	for (flush.psn = PSN + 1; flush.psn < PSN + 40; flush.psn++)
		deliver(wrap(b, flush));
	deliver(wrap(b, good_atomic_write()));
	assert_answered(PSN);
	assert_untouched(b);
	flush.psn = PSN + 1;
	deliver(wrap(b, flush));
	assert_answered(PSN + 1);
}

static void an_atomic_write_has_eight_bytes(void **state)
{
	struct roce_packet packet = good_atomic_write();

	packet.total_length = 0;
	deliver(wrap(b, packet));
	assert_refused_with(MFHCA_NAK_INVALID_REQUEST);
	expect_said("*ATOMIC_WRITE*: it has 0 bytes, but needs 8*");
	assert_untouched(b);
}

static void a_flush_needs_a_known_type(void **state)
{
	struct roce_packet packet = good_flush();

	packet.feth = 0x2f;
	deliver(wrap(b, packet));
	assert_refused_with(MFHCA_NAK_INVALID_REQUEST);
	expect_said(
		"*FLUSH*: there is no placement type 0xf with selectivity level 2*");
}

static void a_flush_needs_the_qps_right(void **state)
{
	b->qp->config.may_serve &= ~MFHCA_ACCESS_FLUSH_GLOBAL;
	deliver(wrap(b, good_flush()));
	assert_refused_with(MFHCA_NAK_INVALID_REQUEST);
	expect_said("*FLUSH*qp_access_flags lack IBV_ACCESS_FLUSH_GLOBAL*");
}

static void a_flush_needs_the_regions_right(void **state)
{
	card_mr(rig.card, b->key)->access &= ~MFHCA_ACCESS_FLUSH_GLOBAL;
	deliver(wrap(b, good_flush()));
	assert_refused_with(MFHCA_NAK_ACCESS);
	expect_said("*FLUSH*a region that lacks IBV_ACCESS_FLUSH_GLOBAL*");
}

static void deliver_as_soft_roce(struct roce_packet packet)
{
	const struct card_datagram datagram = wrap(b, packet);

	icrc_seal_as_soft_roce(rig.card->sw->wire, &datagram);
	deliver(datagram);
}

static void a_flush_alone_may_have_soft_roces_icrc(void **state)
{
	deliver_as_soft_roce(good_write());
	assert_int_equal(rig_counter(ROCE_BAD_ICRC), 1);
	deliver_as_soft_roce(good_flush());
	assert_answered(PSN);
}

static void flushes_go_with_both_icrcs_after_a_repeat(void **state)
{
	const struct wqe flush = { MFHCA_WQE_FLUSH, .signaled = true };

	rig_post(a, flush);
	assert_int_equal(answers, 1);
	rig_run_until(rig_next_timer());
	assert_int_equal(answers, 3);
	deliver(wrap(a, response_to_a(MFHCA_WQE_READ, PSN)));
	assert_int_equal(a->sends_done, 1);
	rig_post(a, flush);
	assert_int_equal(answers, 5);
}

/* As under Linux's driver. */
static void an_extension_must_be_enabled(void **state)
{
	b->qp->config.extensions = 0;
	deliver(wrap(b, good_atomic_write()));
	assert_refused_with(MFHCA_NAK_INVALID_REQUEST);
	assert_untouched(b);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_short_packet_is_dropped),
		TEST(each_flipped_bit_is_caught),
		TEST(nat_is_explained_once),
		TEST(a_stranger_is_not_heard),
		TEST(another_partition_transport_or_number_is_not_heard),
		TEST(a_gap_gets_one_nak),
		TEST(a_duplicate_is_only_acknowledged),
		TEST(another_pds_key_is_refused),
		TEST(a_write_cannot_outrun_its_length),
		TEST(a_middle_needs_a_first),
		TEST(a_key_is_checked_for_each_packet),
		TEST(an_ack_completes_nothing_unsent_or_unanswered),
		TEST(a_long_response_is_not_placed),
		TEST(a_nak_is_explained_by_its_code),
		TEST(a_read_that_is_no_longer_saved_is_explained),
		TEST(silence_is_explained),
		TEST(a_peer_that_stops_is_explained),
		TEST(a_wrong_psn_is_explained),
		TEST(a_large_mtu_is_explained),
		TEST(a_missing_route_is_explained),
		TEST(packets_go_singly_where_they_must),
		TEST(a_long_read_takes_turns),
		TEST(old_responses_keep_a_read_waiting),
		TEST(a_late_fault_refuses_the_first_unsent_packet),
		TEST(a_late_repeat_of_a_read_fails_nothing),
		TEST(a_new_srq_does_not_get_the_rest_of_a_send),
		TEST(an_ack_waits_for_room_in_the_socket),
		TEST(a_full_socket_leaves_no_timer_on_uc),
		TEST(no_timeout_runs_during_an_rnr_wait),
		TEST(an_old_extension_is_answered_and_not_executed),
		TEST(an_atomic_write_has_eight_bytes),
		TEST(a_flush_needs_a_known_type),
		TEST(a_flush_needs_the_qps_right),
		TEST(a_flush_needs_the_regions_right),
		TEST(a_flush_alone_may_have_soft_roces_icrc),
		TEST(flushes_go_with_both_icrcs_after_a_repeat),
		TEST(an_extension_must_be_enabled),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
