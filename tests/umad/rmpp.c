// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Long messages. Where the far agent has no RMPP, the test plays that part. */
#include "fixture.h"

#define OFFSET	40 /* of the data */
#define ROOM	(MAD_SIZE - OFFSET)
#define PAYLOAD (ROOM + 4) /* what a length counts of a full segment */

enum {
	DATA = 1,
	ACK,
	STOP,
	ABORT
};
enum {
	ACTIVE = 1,
	FIRST = 2,
	LAST = 4
};

static void add_pair(bool far_has_rmpp)
{
	struct ib_user_mad_reg_req2 agent = agent_for(VENDOR, GET);

	agent.rmpp_version = 1;
	add_agent(near, agent);
	agent.flags = far_has_rmpp ? 0 : IB_USER_MAD_USER_RMPP;
	add_agent(far, agent);
}

static struct packet long_request(uint16_t lid)
{
	struct packet packet = request_to(lid, VENDOR, GET);

	packet.rmpp_flags = ACTIVE;
	for (size_t i = OFFSET; i < LONGEST; i++)
		packet.bytes[i] = i % 251;
	return packet;
}

static void messages_of_each_size_go_both_ways(void **state)
{
	static const size_t sizes[] = {
		OFFSET, OFFSET + 1, MAD_SIZE,		MAD_SIZE + 1,
		960,	961,	    OFFSET + 65 * ROOM, OFFSET + 65 * ROOM + 1,
		LONGEST
	};

	add_pair(true);
	for (size_t i = 0; i < sizeof(sizes) / sizeof(*sizes); i++) {
		const struct packet sent = long_request(FAR_LID);
		struct packet got;

		put(near, &sent, sizes[i]);
		respond(far, take(far, sizes[i]), sizes[i]);
		got = take(near, sizes[i]);
		assert_int_equal(got.hdr.length, HEADER_SIZE + sizes[i]);
		assert_memory_equal(got.bytes + OFFSET, sent.bytes + OFFSET,
				    sizes[i] - OFFSET);
	}
	expect_nothing(near);
	expect_nothing(far);
}

static void a_short_read_gives_the_length_and_the_first_segment(void **state)
{
	const struct packet sent = long_request(FAR_LID);
	struct packet got = {};

	add_pair(true);
	put(near, &sent, 5000);
	assert_fails(read(far, &got, HEADER_SIZE + 4999), ENOSPC);
	assert_int_equal(got.hdr.length, HEADER_SIZE + 5000);
	assert_memory_equal(got.bytes + OFFSET, sent.bytes + OFFSET, ROOM);
	take(far, 5000);
}

static struct packet expect(uint8_t type, uint8_t flags, uint32_t segment,
			    uint32_t length_or_window)
{
	const struct packet got = take(far, MAD_SIZE);

	assert_int_equal(got.rmpp_version, 1);
	assert_int_equal(got.rmpp_type, type);
	assert_int_equal(got.rmpp_flags, ACTIVE | flags);
	assert_int_equal(be32toh(got.segment), segment);
	assert_int_equal(be32toh(got.length_or_window), length_or_window);
	return got;
}

static void play(struct packet packet, uint8_t type, uint8_t flags,
		 uint32_t segment, uint32_t length_or_window)
{
	packet.hdr.timeout_ms = 0;
	packet.rmpp_version = 1;
	packet.rmpp_type = type;
	packet.rmpp_flags = ACTIVE | flags;
	packet.segment = htobe32(segment);
	packet.length_or_window = htobe32(length_or_window);
	put(far, &packet, MAD_SIZE);
}

/* Three segments, the last with ten bytes. Returns a header for answers. */
static struct packet start_sending(struct packet request)
{
	struct packet first;

	put(near, &request, OFFSET + 2 * ROOM + 10);
	first = expect(DATA, FIRST, 1, 2 * PAYLOAD + 14);
	first.method |= RESPONSE;
	return first;
}

static void a_sender_keeps_to_the_window(void **state)
{
	struct packet answer;

	add_pair(false);
	answer = start_sending(long_request(FAR_LID));
	play(answer, ACK, 0, 1, 2);
	expect(DATA, 0, 2, 0);
	expect_nothing(far);
	play(answer, ACK, 0, 2, 9);
	expect(DATA, LAST, 3, 14);
	/* It then turns the transfer round, for the response. */
	play(answer, ACK, 0, 3, 9);
	expect(ACK, 0, 0, 1);
	expect_nothing(far);
}

static void a_sender_repeats_and_gives_up(void **state)
{
	struct packet request = long_request(FAR_LID);

	add_pair(false);
	request.hdr.timeout_ms = request.hdr.retries = 1;
	start_sending(request);
	assert_int_equal(take(near, 24).hdr.status, ETIMEDOUT);
	expect(DATA, FIRST, 1, 2 * PAYLOAD + 14);
	expect_nothing(far);
}

static void a_bad_ack_or_a_stop_ends_a_send(void **state)
{
	struct packet answer;

	add_pair(false);
	answer = start_sending(long_request(FAR_LID));
	play(answer, ACK, 0, 2, 9);
	assert_int_equal(expect(ABORT, 0, 0, 0).rmpp_status, 123);
	play(answer, ACK, 0, 1, 9);

	answer = start_sending(long_request(FAR_LID));
	play(answer, ACK, 0, 1, 0);
	assert_int_equal(expect(ABORT, 0, 0, 0).rmpp_status, 122);

	answer = start_sending(long_request(FAR_LID));
	play(answer, STOP, 0, 0, 0);
	play(answer, ACK, 0, 1, 9);
	expect_nothing(far);
}

static void a_receiver_takes_each_segment_once_and_in_order(void **state)
{
	const struct packet segment = long_request(NEAR_LID);

	add_pair(false);
	play(segment, DATA, FIRST, 1, 2 * PAYLOAD + 14);
	expect(ACK, 0, 1, 65);
	play(segment, DATA, LAST, 3, 14);
	expect(ACK, 0, 1, 65);
	expect_nothing(near);
	play(segment, DATA, 0, 2, 0);
	for (int i = 0; i < 2; i++) {
		play(segment, DATA, LAST, 3, 14);
		expect(ACK, 0, 3, 65);
	}
	take(near, OFFSET + 2 * ROOM + 10);
	expect_nothing(near);
}

static void a_receiver_aborts_what_is_malformed(void **state)
{
	struct packet segment = long_request(NEAR_LID);

	add_pair(false);
	play(segment, DATA, FIRST, 2, 0);
	assert_int_equal(expect(ABORT, 0, 0, 0).rmpp_status, 120);
	play(segment, 5, FIRST, 1, 0);
	assert_int_equal(expect(ABORT, 0, 0, 0).rmpp_status, 121);
	segment.rmpp_status = 1;
	play(segment, DATA, FIRST, 1, 0);
	assert_int_equal(expect(ABORT, 0, 0, 0).rmpp_status, 124);
	segment.rmpp_version = 2;
	put(far, &segment, MAD_SIZE);
	assert_int_equal(expect(ABORT, 0, 0, 0).rmpp_status, 125);
	expect_nothing(near);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(messages_of_each_size_go_both_ways),
		TEST(a_short_read_gives_the_length_and_the_first_segment),
		TEST(a_sender_keeps_to_the_window),
		TEST(a_sender_repeats_and_gives_up),
		TEST(a_bad_ack_or_a_stop_ends_a_send),
		TEST(a_receiver_takes_each_segment_once_and_in_order),
		TEST(a_receiver_aborts_what_is_malformed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
