// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Commands and their mailboxes, as a guest's driver gives them. It can also
 * write the registers and the ICM. Valid work then uses whatever it has made.
 */
#include <mfhca/hw/context.h>

#include "card/diag/names.h"
#include "card/engine/bus.h"
#include "card/link/transfer.h"
#include "stage.h"
#include "traffic.h"

enum kind {
	COMMAND,
	REGISTER,
	ICM,
	POST,
	WAIT,
	KINDS
};

struct register_step {
	__u32 offset;
	__u32 value;
};

static bool command(struct bytes bytes)
{
	struct command_step step;

	TAKE(&bytes, step);
	return stage_command(step, bytes);
}

static bool write_register(struct bytes bytes)
{
	struct register_step step;

	TAKE(&bytes, step);
	if (step.offset >= MFHCA_REGS_SIZE || step.offset % sizeof(step.value))
		return false;
	card_read(stage.card, step.offset);
	card_write(stage.card, step.offset, step.value);
	return true;
}

static bool write_icm(struct bytes bytes)
{
	__u64 address;
	void *place;

	TAKE(&bytes, address);
	place = (void *)icm_at(stage.card, address, bytes.size);
	if (place)
		memcpy(place, bytes.at, bytes.size);
	return place;
}

/* The objects may be other than the work expects, so it is free to fail. */
static bool post(struct bytes bytes)
{
	traffic_step(bytes);
	return true;
}

void target_begin(uint8_t variant)
{
	stage_begin(variant);
	stage.privileged = true;
}

bool target_step(uint8_t kind, struct bytes bytes)
{
	static bool (*const steps[KINDS])(struct bytes) = {
		[COMMAND] = command, [REGISTER] = write_register,
		[ICM] = write_icm,   [POST] = post,
		[WAIT] = stage_wait,
	};

	return steps[kind % KINDS](bytes);
}

void target_end(void)
{
	stage_end();
}

static uint8_t seeded_scene;

static void seed_command(const struct given_command *given)
{
	SEED_STEP(COMMAND, given->step);
	seed_more(given->mailbox.at, given->mailbox.size);
}

static void seed_work(void)
{
	seed_step(POST, NULL, 0);
	SEED_STEP(WAIT, (uint8_t){ 26 });
}

/* In the order that leads from the scene, through unloading, back to it. */
static const struct given_command *nth_command(size_t n)
{
	const struct scene *scene = stage.scene;

	return &scene->commands[(scene->commands_before + n) %
				scene->command_count];
}

/* Commands are named for the kind of their object: SW2HW_CQ, QUERY_QP. */
static bool share_object(const struct given_command *a,
			 const struct given_command *b)
{
	const char *first = name_of(command_names, a->step.opcode);
	const char *second = name_of(command_names, b->step.opcode);

	return a->step.in_modifier == b->step.in_modifier &&
	       !strcmp(strrchr(first, '_') ?: first,
		       strrchr(second, '_') ?: second);
}

/* What the card takes of the commands for one object, from the @first on. */
static void seed_object(size_t first)
{
	bool any = false;

	for (size_t i = 0; i < first; i++)
		if (share_object(nth_command(i), nth_command(first)))
			return;
	target_begin(seeded_scene);
	for (size_t i = first; i < stage.scene->command_count; i++) {
		const struct given_command *given = nth_command(i);

		if (!share_object(given, nth_command(first)) ||
		    !stage_command(given->step, given->mailbox))
			continue;
		if (!any)
			seed_begin(seeded_scene);
		seed_command(given);
		any = true;
	}
	if (any)
		seed_work();
}

static void seed_reload(bool by_reset)
{
	const struct scene *scene = stage.scene;
	size_t after = scene->command_count - scene->commands_before;

	seed_begin(seeded_scene);
	if (by_reset)
		SEED_STEP(REGISTER,
			  (struct register_step){ MFHCA_REG_RESET, 1 });
	for (size_t i = by_reset ? after : 0; i < scene->command_count; i++) {
		seed_command(nth_command(i));
		if (nth_command(i)->step.opcode == MFHCA_CMD_RTR2RTS_QP)
			break;
	}
	seed_work();
}

/* Our driver does not give every command that Linux's does. */
static void seed_foreign(__u16 opcode, __u8 op_modifier, __u32 in_modifier,
			 __u64 first_word)
{
	const __be64 mailbox[8] = { mfhca_to_be64(first_word) };
	const struct given_command given = {
		{ .opcode = opcode,
		  .op_modifier = op_modifier,
		  .in_modifier = in_modifier },
		{ (const void *)mailbox, sizeof(mailbox) },
	};

	target_begin(seeded_scene);
	if (!stage_command(given.step, given.mailbox))
		return;
	seed_begin(seeded_scene);
	seed_command(&given);
	seed_work();
}

static void seed_icm(__u64 address, __u32 size, struct command_step then)
{
	const void *bytes = icm_at(stage.card, address, size);

	assert_non_null(bytes);
	seed_begin(seeded_scene);
	SEED_STEP(ICM, address);
	seed_more(bytes, size);
	SEED_STEP(COMMAND, then);
	seed_more(&(__u64){ 0 }, sizeof(__u64));
	seed_work();
}

static void seed_contexts(void)
{
	const struct scene *scene = stage.scene;
	const struct card_state *state = stage.card->state;
	const struct card_layout *layout = &stage.card->firmware->layout;
	const struct command_step nop = { .opcode = MFHCA_CMD_NOP };
	__u32 qpn = scene->queues[RC_QP].number;
	__u64 group = multicast_hash(stage.card, scene->group);

	target_begin(seeded_scene);
	seed_icm(layout->qps +
			 (qpn & state->qp_mask) * sizeof(struct mfhca_qpc),
		 sizeof(struct mfhca_qpc),
		 (struct command_step){ .opcode = MFHCA_CMD_RTS2RTS_QP,
					.in_modifier = qpn });
	seed_icm(scene->mtt, 4 * sizeof(__be64), nop);
	seed_icm(state->mcgs + group * state->mcg_size, 64, nop);
	SEED_STEP(POST, (struct post_step){ UD_QP, MFHCA_WQE_SEND,
					    .flags = POST_MULTICAST });
}

static void seed_example(const struct post_step *steps, size_t count)
{
	if (count == 1 && steps->queue != RC_QP)
		return;
	seed_begin(seeded_scene);
	for (size_t i = 0; i < count; i++)
		SEED_STEP(POST, steps[i]);
}

void target_set_up(void)
{
	stage_set_up(GUESTS);
	for (seeded_scene = 0; seeded_scene < GUESTS; seeded_scene++) {
		target_begin(seeded_scene);
		seed_reload(false);
		seed_reload(true);
		seed_contexts();
		traffic_examples(seed_example);
		for (size_t i = 0; i < stage.scene->command_count; i++)
			seed_object(i);
		seed_foreign(MFHCA_CMD_SYNC_TPT, 0, 0, 0);
		seed_foreign(MFHCA_CMD_SET_IB, 0, 1, 0);
		seed_foreign(MFHCA_CMD_SET_NODE, 0, 1, 0);
		seed_foreign(MFHCA_CMD_WRITE_MTT, 0, 1,
			     stage.card->memory.bus + stage.scene->mtt);
		seed_foreign(MFHCA_CMD_DIAG_RPRT, CX_OPMOD_TRANSPORT_ERRORS, 0,
			     0);
		seed_foreign(MFHCA_CMD_MOD_STAT_CFG, CX_OPMOD_QUERY_CONFIG,
			     mfhca_pack(CX_INMOD_CONFIG_PORT, 1), 0);
	}
}
