// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The command interface. */
#include <mfhca/hw/ih_setup.h>

#include "../support/driver/harness.h"

/* The card has its own of these. */
#undef ARRAY_SIZE
#undef likely
#undef unlikely
#include "card/firmware/firmware.h"

struct caller {
	pthread_t thread;
	u8 gid[16];
	u64 hash;
	int err;
	atomic_bool done;
};

static int nop(void)
{
	return mfhca_cmd_write(dev, MFHCA_CMD_NOP, 0, NULL, 0);
}

/* This command has a mailbox one way, and a bare value the other. */
static void *hash_gid(void *argument)
{
	struct caller *caller = argument;
	struct mfhca_cmd cmd = { .opcode = MFHCA_CMD_MGID_HASH,
				 .in = caller->gid,
				 .in_size = sizeof(caller->gid) };

	caller->err = mfhca_cmd_run(dev, &cmd);
	caller->hash = cmd.out_value;
	caller->done = true;
	return NULL;
}

static u64 hash_of(u8 n)
{
	struct caller caller = { .gid = { n } };

	hash_gid(&caller);
	assert_int_equal(caller.err, 0);
	return caller.hash;
}

static void start_caller(struct caller *caller, u8 n)
{
	*caller = (struct caller){ .gid = { n } };
	assert_int_equal(
		pthread_create(&caller->thread, NULL, hash_gid, caller), 0);
}

static void polling_and_events_give_the_same_results(void **state)
{
	struct mfhca_dev_lim limits[2];
	u64 hashes[2];

	for (int event = 0; event < 2; event++) {
		(event ? mfhca_cmd_use_events : mfhca_cmd_use_polling)(dev);
		assert_int_equal(mfhca_cmd_read(dev, MFHCA_CMD_QUERY_DEV_LIM, 0,
						&limits[event],
						sizeof(*limits)),
				 0);
		hashes[event] = hash_of(7);
		assert_int_equal(spy.last.event, event);
	}
	assert_int_equal(MFHCA_GET(&limits[0], MFHCA_LIM_PORTS), 2);
	assert_memory_equal(&limits[0], &limits[1], sizeof(*limits));
	assert_int_not_equal(hashes[0], 0);
	assert_int_equal(hashes[0], hashes[1]);
}

static void each_status_has_its_errno(void **state)
{
	static const struct {
		u8 status;
		int err;
	} cases[] = {
		{ MFHCA_STATUS_INTERNAL, EIO },
		{ MFHCA_STATUS_BAD_OPCODE, EOPNOTSUPP },
		{ MFHCA_STATUS_BAD_PARAM, EINVAL },
		{ MFHCA_STATUS_BAD_SYS_STATE, ENXIO },
		{ MFHCA_STATUS_BAD_RES_STATE, EBADF },
		{ MFHCA_STATUS_BUSY, EBUSY },
		{ MFHCA_STATUS_OVER_LIMIT, ENOMEM },
		{ MFHCA_STATUS_BAD_QP_STATE, EINVAL },
		{ MFHCA_STATUS_BAD_SEGMENT, EFAULT },
		{ MFHCA_STATUS_BAD_PACKET, EBADMSG },
		{ MFHCA_STATUS_NO_CARD_MEMORY, ENODEV },
		{ MFHCA_STATUS_BAD_SIZE, EINVAL },
		{ 0xff, EIO },
	};

	for (int event = 0; event < 2; event++) {
		(event ? mfhca_cmd_use_events : mfhca_cmd_use_polling)(dev);
		for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
			spy.status = cases[i].status;
			spy_fail(MFHCA_CMD_NOP, 1);
			assert_int_equal(nop(), -cases[i].err);
		}
		assert_int_equal(nop(), 0);
	}
}

static void tokens_match_results_in_any_order(void **state)
{
	static struct caller callers[MFHCA_CMD_SLOTS + 1];
	struct caller *extra = &callers[MFHCA_CMD_SLOTS];

	spy.hold_opcode = MFHCA_CMD_MGID_HASH;
	for (unsigned int i = 0; i < MFHCA_CMD_SLOTS; i++) {
		start_caller(&callers[i], i);
		assert_soon(spy.held == i + 1);
	}
	/* One more must wait for a slot, and not reach the card. */
	spy.hold_opcode = 0;
	start_caller(extra, MFHCA_CMD_SLOTS);
	usleep_range(10000, 10000);
	assert_int_equal(spy.count, MFHCA_CMD_SLOTS);

	for (int i = MFHCA_CMD_SLOTS - 1; i >= 0; i--) {
		assert_false(callers[i].done);
		spy_release(spy.log[i].token);
		pthread_join(callers[i].thread, NULL);
	}
	pthread_join(extra->thread, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(callers); i++) {
		assert_int_equal(callers[i].err, 0);
		assert_int_equal(callers[i].hash, hash_of(i));
	}
}

static void a_stale_token_completes_nothing(void **state)
{
	struct caller caller;
	u16 stale;

	assert_int_equal(nop(), 0);
	stale = spy.last.token;
	spy_release(stale);

	spy.hold_opcode = MFHCA_CMD_MGID_HASH;
	start_caller(&caller, 1);
	assert_soon(spy.held == 1);
	assert_int_equal(spy.last.token % MFHCA_CMD_SLOTS,
			 stale % MFHCA_CMD_SLOTS);
	spy_release(stale);
	usleep_range(10000, 10000);
	assert_false(caller.done);

	spy_release(spy.last.token);
	pthread_join(caller.thread, NULL);
	assert_int_equal(caller.err, 0);
}

static void tokens_and_the_event_queue_wrap(void **state)
{
	for (int i = 0; i < 5000; i++)
		assert_int_equal(nop(), 0);
	assert_int_equal(spy.count, 5000);
}

/* The jump keeps an index's place in the ring, and the parity of its lap. */
static void the_event_queue_counts_past_24_and_32_bits(void **state)
{
	struct card *card = card_switch_card(fabric_switch(fabric), 0);
	struct mfhca_eq *ours = &dev->eqs[dev->chip->command_eq];
	struct card_eq *theirs = &card->firmware->eqs[ours->number];
	const u32 two_laps = 2 * ours->entries;

	for (int bits = 24; bits <= 32; bits += 8) {
		const u32 wrap = 1ULL << bits;
		u32 distance;

		assert_soon(READ_ONCE(theirs->armed));
		distance = (wrap - 1 - ours->consumer) & -two_laps;
		ours->consumer += distance;
		theirs->consumer += distance;
		theirs->producer += distance;
		for (u32 i = 0; i < 2 * two_laps; i++)
			assert_int_equal(nop(), 0);
		assert_in_range(ours->consumer - wrap, two_laps, 2 * two_laps);
	}
}

static void time_out(void **state)
{
	dev->profile.command_timeout = HZ / 50;
	spy.hold_opcode = MFHCA_CMD_NOP;
	assert_int_equal(nop(), -ETIMEDOUT);
	assert_device_failed(state);

	/* The late completion harms nobody, and no command follows. */
	spy_release(spy.last.token);
	assert_int_equal(nop(), -EIO);
	assert_int_equal(spy.count, 1);
}

static void an_event_that_never_comes_fails_the_device(void **state)
{
	time_out(state);
}

static void a_go_bit_that_never_clears_fails_the_device(void **state)
{
	mfhca_cmd_use_polling(dev);
	time_out(state);
}

static void a_device_that_is_gone_fails_without_a_wait(void **state)
{
	struct mfhca_cmd nop = { .opcode = MFHCA_CMD_NOP };

	dev->profile.command_timeout = MAX_SCHEDULE_TIMEOUT;
	spy.unplugged = true;
	assert_int_equal(mfhca_cmd_run(dev, &nop), -ETIMEDOUT);
	assert_device_failed(state);
}

static void failure_wakes_the_commands_in_flight(void **state)
{
	struct caller caller;

	dev->profile.command_timeout = MAX_SCHEDULE_TIMEOUT;
	spy.hold_opcode = MFHCA_CMD_MGID_HASH;
	start_caller(&caller, 1);
	assert_soon(spy.held == 1);
	assert_true(mfhca_cut_off(dev));
	pthread_join(caller.thread, NULL);
	assert_int_equal(caller.err, -EIO);
	assert_device_failed(state);
}

static void *deregister_in_thread(void *mr)
{
	deregister(mr);
	return NULL;
}

static void a_command_that_waits_holds_nobody_else_up(void **state)
{
	struct ib_mr *slow =
		made(register_memory(self, self->pd, self->memory, 1, 0, 0));
	union request request = cq_request(self, 0);
	pthread_t thread;
	u16 token;

	spy.hold_opcode = MFHCA_CMD_HW2SW_MPT;
	pthread_create(&thread, NULL, deregister_in_thread, slow);
	assert_soon(spy.held == 1);
	token = spy.last.token;
	spy.hold_opcode = 0;

	deregister(
		made(register_memory(self, self->pd, self->memory, 1, 0, 0)));
	destroy_cq(made(create_cq(self, 1, &request)));
	spy_release(token);
	pthread_join(thread, NULL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		DEVICE_TEST(polling_and_events_give_the_same_results),
		DEVICE_TEST(each_status_has_its_errno),
		DEVICE_TEST(tokens_match_results_in_any_order),
		DEVICE_TEST(a_stale_token_completes_nothing),
		DEVICE_TEST(tokens_and_the_event_queue_wrap),
		DEVICE_TEST(the_event_queue_counts_past_24_and_32_bits),
		DEVICE_TEST(an_event_that_never_comes_fails_the_device),
		DEVICE_TEST(a_go_bit_that_never_clears_fails_the_device),
		DEVICE_TEST(a_device_that_is_gone_fails_without_a_wait),
		DEVICE_TEST(failure_wakes_the_commands_in_flight),
		DEVICE_TEST(a_command_that_waits_holds_nobody_else_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
