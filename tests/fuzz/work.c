// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* WQEs, records and doorbells, as a process or a guest's kernel writes them. */
#include <stdlib.h>

#include <mfhca/hw/cx_queue.h>

#include "stage.h"
#include "traffic.h"

#define LARGEST_AREA DATA_SIZE
#define WORD	     sizeof(__be32)

enum kind {
	STORE,
	DOORBELL,
	POST,
	WAIT,
	RULE,
	KINDS
};

/* Each queue has three: its ring and two records. The data is the last. */
#define AREAS (3 * QUEUES + 1)

struct store_step {
	__u8 area;
	__u16 offset;
} __attribute__((packed));

struct area {
	char *start;
	size_t size;
	bool is_kernel;
};

static struct area find_area(unsigned int number)
{
	const struct scene_queue *queue;
	__u64 bus;

	if (number == AREAS - 1)
		return (struct area){ stage_at(stage.scene->data), DATA_SIZE,
				      false };
	queue = &stage.scene->queues[number / 3];
	bus = number % 3 ? queue->records[number % 3 - 1] : queue->ring;
	if (!queue->ring || !bus)
		return (struct area){};
	return (struct area){ stage_at(bus),
			      number % 3 ? 2 * WORD - bus % (2 * WORD) :
					   queue->size,
			      queue->is_kernel };
}

static bool store(struct bytes bytes)
{
	struct store_step step;
	struct area area;

	TAKE(&bytes, step);
	area = find_area(step.area % AREAS);
	if (step.offset >= area.size || bytes.size > area.size - step.offset)
		return false;
	memcpy(area.start + step.offset, bytes.at, bytes.size);
	stage.privileged |= area.is_kernel;
	return true;
}

static bool ring(struct bytes bytes)
{
	struct doorbell_step step;

	TAKE(&bytes, step);
	if (step.offset >= card_bar_size(stage.card, MFHCA_BAR_UAR))
		return false;
	card_write_uar64(stage.card, step.offset & -WORD, step.value);
	return !stage.complaints;
}

static bool add_rule(struct bytes bytes)
{
	char *text = exact_copy(bytes, 1), complaint[CARD_LINE_SIZE];
	struct card_rule rule;
	bool taken = card_rule_parse(&rule, text, complaint);

	free(text);
	return taken && !card_switch_add_rule(stage.card->sw, &rule);
}

void target_begin(uint8_t variant)
{
	stage_begin(variant);
}

bool target_step(uint8_t kind, struct bytes bytes)
{
	static bool (*const steps[KINDS])(struct bytes) = {
		[STORE] = store,     [DOORBELL] = ring, [POST] = traffic_step,
		[WAIT] = stage_wait, [RULE] = add_rule,
	};

	return steps[kind % KINDS](bytes);
}

void target_end(void)
{
	stage_end();
}

static uint8_t seeded_scene;
static char before[AREAS][LARGEST_AREA];

/* A step for each WQE or record that differs from what it was. */
static void seed_stores(unsigned int number)
{
	const struct area area = find_area(number);
	const size_t unit = area.size < MFHCA_WQE_UNIT ? WORD : MFHCA_WQE_UNIT;
	bool in_step = false;

	for (size_t at = 0; at < area.size; at += unit) {
		bool differs =
			memcmp(area.start + at, before[number] + at, unit);

		if (differs && !in_step)
			SEED_STEP(STORE, (struct store_step){ number, at });
		if (differs)
			seed_more(area.start + at, unit);
		in_step = differs;
	}
}

static void seed_request(struct post_step step)
{
	for (unsigned int i = 0; i < AREAS; i++)
		if (find_area(i).size)
			memcpy(before[i], find_area(i).start,
			       find_area(i).size);
	assert_true(traffic_post(step));
	for (unsigned int i = 0; i < AREAS; i++)
		seed_stores(i);
	for (unsigned int i = 0; i < doorbells.count; i++)
		SEED_STEP(DOORBELL, doorbells.steps[i]);
	traffic_ring();
}

static void seed_example(const struct post_step *steps, size_t count)
{
	stage_begin(seeded_scene);
	seed_begin(seeded_scene);
	for (size_t i = 0; i < count; i++)
		seed_request(steps[i]);
	SEED_STEP(WAIT, (uint8_t){ 24 });
	assert_in_range(traffic_poll(), count, INT8_MAX);

	if (count == 1 && steps->flags != (POST_ARMED | POST_SOLICITED))
		return;
	seed_begin(seeded_scene);
	for (size_t i = 0; i < count; i++)
		SEED_STEP(POST, steps[i]);
}

/* The first two words of a WQE, with its QP and its counter added. */
static void seed_blueflame(void)
{
	const struct scene_queue *queue = &stage.scene->queues[UC_QP];
	const struct cx_control_seg *wqe =
		stage_at(queue->ring + queue->sq.offset);
	struct doorbell_step step = {
		.offset = (CARD_UARS + queue->uar) * MFHCA_PAGE_SIZE,
	};

	stage_begin(seeded_scene);
	seed_begin(seeded_scene);
	seed_request((struct post_step){ UC_QP, MFHCA_WQE_WRITE, .pieces = 0 });
	step.value = (__u64)mfhca_from_be32(wqe->command) << 32 |
		     mfhca_from_be32(wqe->size) |
		     mfhca_pack(CX_WQE_QPN, queue->number);
	SEED_STEP(DOORBELL, step);
}

static void seed_rule(const char *text)
{
	seed_begin(seeded_scene);
	seed_step(RULE, text, strlen(text));
	seed_step(POST, NULL, 0);
	SEED_STEP(WAIT, (uint8_t){ 28 });
}

void target_set_up(void)
{
	stage_set_up(SCENES);
	for (seeded_scene = 0; seeded_scene < SCENES; seeded_scene++) {
		stage_begin(seeded_scene);
		traffic_examples(seed_example);
		if (stage.card->chip == &card_connectx)
			seed_blueflame();
		seed_rule("nth=1,drop");
		seed_rule("op=send,prob=0.5,delay=1ms");
		seed_rule("every=2,status=rem_op_err");
		seed_rule("nth=2,event=cq_err");
	}
}
