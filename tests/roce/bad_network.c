// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Random requests in both directions, through a network that loses, repeats and
 * reorders packets, and a socket that is sometimes full. MFHCA_SEED varies it.
 */
#include <errno.h>
#include <stdlib.h>

#include "roce/rig.h"

#define SLOT	     (300U << 10)
#define SLOTS	     12 /* requests of a round, in each direction */
#define LATENCY_NS   20000
#define MOST_PACKETS 16384
#define PATIENCE_NS  (600 * NS_PER_SECOND)

/* An end's memory: its own slots, those that its peer reaches, and a word. */
#define OWN(slot)    ((slot)*SLOT)
#define TARGET(slot) ((SLOTS + (slot)) * SLOT)
#define COUNTER	     TARGET(SLOTS)

static unsigned int seed;
static struct weather {
	int loss, repeats, swaps, full; /* in a thousand */
	unsigned int room; /* packets under way at once, or zero */
} weather;

static struct frame {
	struct card_datagram datagram;
	char bytes[ROCE_LARGEST_PACKET];
} frames[MOST_PACKETS];
static unsigned int first_frame, frame_end;

static unsigned int below(unsigned int limit)
{
	return rand_r(&seed) % limit;
}

static bool happens(int thousandths)
{
	return (int)below(1000) < thousandths;
}

static struct frame *frame_at(unsigned int index)
{
	return &frames[index % MOST_PACKETS];
}

static void enqueue(const struct card_datagram *packet)
{
	for (int copies = 1 - happens(weather.loss) + happens(weather.repeats);
	     copies; copies--) {
		struct frame *frame = frame_at(frame_end);

		if (frame_end - first_frame >=
		    (weather.room ?: MOST_PACKETS - 1))
			return;
		if (frame_end != first_frame && happens(weather.swaps)) {
			*frame = *frame_at(frame_end - 1);
			frame = frame_at(frame_end - 1);
		}
		frame_end++;
		frame->datagram = *packet;
		memcpy(frame->bytes, packet->bytes, packet->length);
	}
}

static int refuse_sometimes(const struct card_datagram *datagram)
{
	return happens(weather.full) ? EAGAIN : 0;
}

/* Joins packets of one size and one sender, as UDP_GRO may. */
static void deliver_some(unsigned int end)
{
	static char bytes[CARD_DATAGRAM_BYTES] __attribute__((aligned(4)));
	struct card_datagram joined = frame_at(first_frame)->datagram;
	const struct card_datagram *next = &frame_at(first_frame)->datagram;
	unsigned int left = 1 + below(15);

	joined.bytes = bytes;
	joined.length = 0;
	do {
		memcpy(bytes + joined.length, frame_at(first_frame)->bytes,
		       next->length);
		joined.length += next->length;
		next = &frame_at(++first_frame)->datagram;
	} while (first_frame != end && --left &&
		 next->length == joined.packet_size &&
		 !memcmp(next->source, joined.source, CARD_GID_SIZE));
	rig_seal_and_deliver(&joined);
}

static void let_time_pass(void)
{
	const __u64 timer = rig_next_timer();

	if (first_frame == frame_end) {
		/* With nothing under way and no timer, a request would hang. */
		assert_true(timer != CARD_NEVER);
		rig_run_until(timer);
		return;
	}
	for (const unsigned int end = frame_end; first_frame != end;)
		deliver_some(end);
	rig_run_until(rig.now + LATENCY_NS);
}

static void scribble(char *bytes, __u32 length)
{
	const unsigned int start = rand_r(&seed);

	for (__u32 i = 0; i < length; i++)
		bytes[i] = (start + i) % 251 + 1;
}

static struct wqe make_request(struct end *end, unsigned int slot)
{
	static const __u8 opcodes[] = {
		MFHCA_WQE_WRITE,	MFHCA_WQE_READ,	    MFHCA_WQE_FETCH_ADD,
		MFHCA_WQE_ATOMIC_WRITE, MFHCA_WQE_FLUSH,    MFHCA_WQE_SEND,
		MFHCA_WQE_SEND_IMM,	MFHCA_WQE_WRITE_IMM
	};
	const __u32 mtu = 1U << end->qp->config.log_mtu;
	const __u32 lengths[] = { 0, below(64), mtu, mtu * below(5) + below(3),
				  below(SLOT) };
	struct wqe wqe = {
		.opcode = opcodes[below(
			end->qp->config.transport == MFHCA_XRC ? 5 : 8)],
		.signaled = slot == SLOTS - 1 || below(2),
		.fenced = !below(8),
		.offset = OWN(slot),
		.remote_offset = TARGET(slot),
		.length = lengths[below(5)],
	};

	if (wqe.opcode == MFHCA_WQE_FETCH_ADD) {
		wqe.length = sizeof(__u64);
		wqe.remote_offset = COUNTER;
		wqe.operand = 1;
	}
	if (is_extension(wqe.opcode))
		wqe.length = wqe.opcode == MFHCA_WQE_FLUSH ? 0 : sizeof(__u64);
	memset(end->memory + OWN(slot), 0, wqe.length + 1);
	memset(end->peer->memory + TARGET(slot), 0, wqe.length + 1);
	scribble(wqe.opcode == MFHCA_WQE_READ ?
			 end->peer->memory + TARGET(slot) :
			 end->memory + OWN(slot),
		 wqe.length);
	if (wqe.opcode == MFHCA_WQE_ATOMIC_WRITE)
		memcpy(&wqe.operand, end->memory + OWN(slot), wqe.length);
	return wqe;
}

static const struct wqe *last_round(const struct end *end, unsigned int slot)
{
	return &end->wqes[(end->sends_posted - SLOTS + slot) % RIG_DEPTH];
}

static void post_receives(struct end *end)
{
	for (unsigned int slot = 0; slot < SLOTS; slot++)
		if (takes_receive(last_round(end->peer, slot)->opcode))
			rig_receive(end, TARGET(slot), SLOT);
}

/* @additions and @received go on from the last round. */
static void check_round(const struct end *end, __u64 *additions,
			__u32 *received)
{
	const struct end *peer = end->peer;

	for (unsigned int slot = 0; slot < SLOTS; slot++) {
		const struct wqe *wqe = last_round(end, slot);
		const char *own = end->memory + OWN(slot);

		assert_int_equal(end->sent[wqe - end->wqes].syndrome, 0);
		if (wqe->opcode == MFHCA_WQE_FETCH_ADD)
			assert_int_equal(*(const __u64 *)own, (*additions)++);
		else
			assert_true(!memcmp(own, peer->memory + TARGET(slot),
					    wqe->length + 1));
		if (takes_receive(wqe->opcode)) {
			const struct card_completion *arrival =
				&peer->received[(*received)++ % RIG_DEPTH];

			assert_int_equal(arrival->syndrome, 0);
			assert_int_equal(arrival->opcode, wqe->opcode);
			assert_int_equal(arrival->length, wqe->length);
		}
	}
	assert_int_equal(*(const __u64 *)(peer->memory + COUNTER), *additions);
	assert_int_equal(peer->receives_done, *received);
}

static void run_round(struct end *a, struct end *b)
{
	const __u64 deadline = rig.now + PATIENCE_NS;

	for (unsigned int slot = 0; slot < SLOTS; slot++) {
		rig_post(a, make_request(a, slot));
		rig_post(b, make_request(b, slot));
		if (!below(4) && first_frame != frame_end)
			let_time_pass();
	}
	/* They come late, so that there are RNR NAKs. */
	post_receives(a);
	post_receives(b);
	while (a->sends_done != a->sends_posted ||
	       b->sends_done != b->sends_posted) {
		assert_true(rig.now < deadline);
		let_time_pass();
	}
	assert_string_equal(rig.said, "");
}

static void run_rounds(struct weather how)
{
	const int trials = getenv("MFHCA_TEST_FULL") ? 100 : 6;
	__u64 retransmitted = 0;

	weather = how;
	for (int trial = 0; trial < trials; trial++) {
		__u64 additions[2] = {};
		__u32 received[2] = {};
		struct end *a;

		rig_open(trial % 2);
		rig.sent = enqueue;
		rig.send_error = refuse_sometimes;
		first_frame = frame_end = 0;
		/* The PSNs wrap in the first rounds. */
		a = rig_pair(trial % 3 == 2 ? MFHCA_XRC : MFHCA_RC,
			     8 + below(5), COUNTER + sizeof(__u64),
			     MFHCA_NUMBER_MASK - below(500));
		a->qp->config.max_rd_atomic =
			a->peer->qp->config.max_dest_rd_atomic = 1;
		for (int round = 0; round < 6; round++) {
			run_round(a, a->peer);
			check_round(a, &additions[0], &received[0]);
			check_round(a->peer, &additions[1], &received[1]);
		}
		retransmitted += rig_counter(ROCE_RETRANSMITTED);
		if (!how.loss && !how.swaps && !how.room && !how.full)
			assert_int_equal(rig_counter(ROCE_TIMEOUTS) +
						 rig_counter(ROCE_PROBES),
					 0);
		rig_close();
	}
	assert_true(retransmitted || !how.loss);
}

#define WEATHER(name, ...)                                   \
	static void name(void **state)                       \
	{                                                    \
		run_rounds((struct weather){ __VA_ARGS__ }); \
	}

WEATHER(a_good_network_needs_no_timer, .loss = 0)
WEATHER(losses_are_made_good, .loss = 30)
WEATHER(repeats_are_executed_once, .repeats = 100)
WEATHER(swaps_are_put_in_order, .swaps = 50)
WEATHER(a_full_socket_only_delays, .full = 200)
WEATHER(a_small_receive_buffer_is_enough, .room = 24)
WEATHER(all_at_once, 20, 20, 20, 50, 100)

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_good_network_needs_no_timer),
		cmocka_unit_test(losses_are_made_good),
		cmocka_unit_test(repeats_are_executed_once),
		cmocka_unit_test(swaps_are_put_in_order),
		cmocka_unit_test(a_full_socket_only_delays),
		cmocka_unit_test(a_small_receive_buffer_is_enough),
		cmocka_unit_test(all_at_once),
	};

	seed = strtoul(getenv("MFHCA_SEED") ?: "1", NULL, 0);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
