// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* What a QP's timer costs on a network that loses nothing. */
#include "roce/rig.h"

#define MILLISECOND (NS_PER_SECOND / 1000)
#define POSTS	    100

static struct card_datagram under_way;
static __be32 bytes[16];

static void keep(const struct card_datagram *packet)
{
	assert_in_range(packet->length, 1, sizeof(bytes));
	under_way = *packet;
	under_way.bytes = memcpy(bytes, packet->bytes, packet->length);
}

/* The answer takes the packet's place. */
static void deliver(void)
{
	struct card_datagram packet = under_way;
	__be32 copy[ARRAY_SIZE(bytes)];

	packet.bytes = memcpy(copy, bytes, sizeof(copy));
	rig_seal_and_deliver(&packet);
}

static void steady_posts_do_not_wake_the_firmware(void **state)
{
	struct end *end;

	rig_open(false);
	rig.sent = keep;
	end = rig_pair(MFHCA_RC, 10, 8, 0);
	for (int i = 0; i < POSTS; i++) {
		rig_post(end, (struct wqe){ .opcode = MFHCA_WQE_WRITE,
					    .signaled = true,
					    .length = 8 });
		assert_int_equal(set_has(&rig.card->state->pending_qps,
					 end->qp->config.number),
				 i == 0);
		deliver();
		deliver();
		rig_run_until(rig.now + MILLISECOND);
	}
	assert_int_equal(end->sends_done, POSTS);
	rig_run_until(rig.now + 10 * MILLISECOND);
	assert_int_equal(rig_next_timer(), CARD_NEVER);
	rig_close();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(steady_posts_do_not_wake_the_firmware),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
