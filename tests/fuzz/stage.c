// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <sys/mman.h>

#include "fabric/bus.h"
#include "card/engine/bus.h"
#include "card/mad/agent.h"
#include "stage.h"
#include "traffic.h"

/* The rest of a variant. */
#define SCENE_BITS 0x0f
#define QUIET	   0x10 /* neither strict nor explained */
#define TRACED	   0x20
#define LATE	   0x40
#define BY_INTX	   0x80

#define GUARD_SIZE    (1ULL << 32)
#define GUEST_BUDGET  (1 << 20)
#define LONGEST_WAIT  44
#define SERVICE_TURNS 4
#define INBOX	      (RAM_SIZE - 2 * MFHCA_MAILBOX_SIZE)
#define OUTBOX	      (RAM_SIZE - MFHCA_MAILBOX_SIZE)

struct stage stage;

static struct scene scenes[SCENES] = {
	{ .chip = "connectx", .is_guest = true },
	{ .chip = "arbel", .is_guest = true },
	{ .chip = "tavor", .is_guest = true },
	{ .chip = "connectx", .is_guest = true, .is_ethernet = true },
	{ .chip = "connectx" },
	{ .chip = "arbel" },
	{ .chip = "tavor" },
};
static unsigned int scene_count;

static struct copy {
	struct card_host host;
	struct card_switch *sw;
	char *ram;
	struct traffic *traffic;
} copies[SCENES];

static __u64 now; /* zero while the driver makes the scenes */
static int last_status;

typeof(card_now) __real_card_now, __wrap_card_now;

__u64 __wrap_card_now(void)
{
	return now ?: __real_card_now();
}

static void *reach(struct card_host *host, __u64 bus, __u64 length, bool write)
{
	const struct scene *scene = stage.scene;
	const struct card_dma_mapping ram = { scene->ram, RAM_SIZE,
					      (unsigned long)stage.ram };
	void *cpu = dma_mapping_find(&ram, bus, length);
	__u64 end = bus + length;

	if (cpu && length && !stage.privileged &&
	    end > scene->data - DATA_SIZE &&
	    bus < scene->data + 2 * DATA_SIZE) {
		assert_true(bus >= scene->data);
		assert_true(end <= scene->data + DATA_SIZE);
	}
	return cpu;
}

static void *find(const struct card_span *span, __u32 length)
{
	return span->cpu ?: reach(NULL, span->bus & ~FAR, length, false);
}

static enum card_fault transfer(struct card_host *host,
				const struct card_move *moves,
				unsigned int count)
{
	for (; count--; moves++) {
		void *from = find(&moves->from, moves->length);
		void *to = find(&moves->to, moves->length);

		if (!from || !to)
			return from ? CARD_TARGET_FAULT : CARD_SOURCE_FAULT;
		memmove(to, from, moves->length);
	}
	return CARD_NO_FAULT;
}

static bool may_bounce(struct card_host *host, __u64 bus)
{
	return true;
}

static void keep_staging(struct card_host *host, void *memory, size_t size)
{
}

/* The service runs when the input waits. */
static __s64 budget;

static bool admit(struct card_host *host, struct card *card, __u32 qpn,
		  __u64 length)
{
	if (budget <= 0) {
		card_schedule_sends(card, qpn);
		return false;
	}
	budget -= MFHCA_PAGE_SIZE + length;
	return true;
}

static void wake(struct card_host *host)
{
}

static void interrupt(struct card_host *host, unsigned int card,
		      unsigned int vector)
{
	assert_in_range(vector, 0, CARD_INTX);
}

static void report(struct card_host *host, const char *message)
{
	assert_in_range(strlen(message), 1, CARD_LINE_SIZE - 1);
	stage.complaints++;
}

static void log_line(struct card_host *host, __u32 client, const char *line)
{
	report(host, line);
}

static void note_status(struct card_host *host,
			const struct card_command *command, const __u8 *mailbox,
			size_t size)
{
	last_status = command->status;
}

static void *map(void *place, size_t size, int sharing, int file, off_t offset)
{
	void *memory = mmap(place, size, PROT_READ | PROT_WRITE,
			    sharing | MAP_FIXED | MAP_NORESERVE, file, offset);

	assert_ptr_equal(memory, place);
	return memory;
}

/* ASan does not know a mapping's bounds, so nothing is left near them. */
static void *map_alone(size_t size, int sharing, int file, off_t offset)
{
	char *room = mmap(NULL, size + 2 * GUARD_SIZE, PROT_NONE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	assert_true(room != MAP_FAILED);
	return map(room + GUARD_SIZE, size, sharing, file, offset);
}

static size_t switch_size(const struct scene *scene)
{
	return scene->ram - sizeof(struct bus_header);
}

static void open_copy(struct copy *copy, const struct scene *scene)
{
	/* The rings are formatted in the file itself. */
	copy->ram = map_alone(RAM_SIZE, MAP_SHARED, scene->file, scene->ram);
	stage = (struct stage){ .scene = scene, .ram = copy->ram };
	copy->traffic = traffic_format();
	map(copy->ram, RAM_SIZE, MAP_PRIVATE, scene->file, scene->ram);

	copy->host = (struct card_host){
		.id = 1,
		.excuses = scene->is_guest ? ~0U : 0,
		.hides_receives = scene->is_guest,
		.hides_clients = scene->is_guest,
		.admit = scene->is_guest ? admit : NULL,
		.shared = { scene->ram, scene->is_guest ? 0 : RAM_SIZE,
			    (unsigned long)copy->ram },
		.reach = scene->is_guest ? reach : NULL,
		.may_bounce = may_bounce,
		.transfer = transfer,
		.wake = wake,
		.log = log_line,
		.report = report,
		.free = keep_staging,
		.interrupt = interrupt,
		.log_command = note_status,
	};
	copy->sw = card_switch_join(map_alone(switch_size(scene), MAP_PRIVATE,
					      scene->file,
					      sizeof(struct bus_header)),
				    &copy->host);
	assert_non_null(copy->sw);
	copy->sw->manage = switch_manage;
	copy->sw->cards->firmware = map_alone(sizeof(struct card_firmware),
					      MAP_PRIVATE, scene->file,
					      scene->ram + RAM_SIZE);
}

void stage_set_up(unsigned int count)
{
	for (scene_count = 0; scene_count < count; scene_count++) {
		scene_make(&scenes[scene_count]);
		open_copy(&copies[scene_count], &scenes[scene_count]);
	}
}

static void forget_changes(void *memory, size_t size)
{
	assert_int_equal(madvise(memory, size, MADV_DONTNEED), 0);
}

void stage_begin(uint8_t variant)
{
	unsigned int number = (variant & SCENE_BITS) % scene_count;
	struct copy *copy = &copies[number];
	struct card *card = copy->sw->cards;
	unsigned int debug_flags =
		(variant & QUIET ? 0 : CARD_EXPLAIN) |
		(variant & TRACED ? CARD_TRACE | CARD_VERBOSE : 0) |
		(variant & LATE ? CARD_LATE_DMA : 0);

	stage = (struct stage){ &scenes[number], card, copy->ram, 0, false };
	forget_changes(copy->ram, RAM_SIZE);
	forget_changes(copy->sw->state, switch_size(stage.scene));
	forget_changes(card->firmware, sizeof(*card->firmware));
	pthread_mutex_init(&card->firmware->mutex, NULL);
	now = copy->sw->state->started = 1ULL << 40;
	budget = GUEST_BUDGET;
	card_set_host(card, &copy->host);
	card->strict = !(variant & QUIET);
	card_enable_msix(card, !(variant & BY_INTX));
	card_switch_set_client(copy->sw, 0, debug_flags, 0);
	traffic_begin(copy->traffic);
}

void *stage_outbox(void)
{
	return stage.ram + OUTBOX;
}

bool stage_command(struct command_step step, struct bytes mailbox)
{
	struct card_firmware *firmware = stage.card->firmware;
	const unsigned int last = ARRAY_SIZE(firmware->hcr.words) - 1;
	struct mfhca_hcr hcr = {};

	if (mailbox.size) {
		step.in_param += stage.scene->ram + INBOX;
		take_bytes(&mailbox, stage.ram + INBOX, MFHCA_MAILBOX_SIZE);
	}
	MFHCA_SET64(&hcr, MFHCA_HCR_IN_PARAM, step.in_param);
	MFHCA_SET64(&hcr, MFHCA_HCR_OUT_PARAM,
		    step.out_param + stage.scene->ram + OUTBOX);
	MFHCA_SET(&hcr, MFHCA_HCR_IN_MODIFIER, step.in_modifier);
	MFHCA_SET(&hcr, MFHCA_HCR_OPCODE,
		  step.opcode & MFHCA_MAX(MFHCA_HCR_OPCODE));
	MFHCA_SET(&hcr, MFHCA_HCR_OP_MODIFIER,
		  step.op_modifier & MFHCA_MAX(MFHCA_HCR_OP_MODIFIER));
	MFHCA_SET(&hcr, MFHCA_HCR_EVENT, !!(step.flags & COMMAND_WANTS_EVENT));
	MFHCA_SET(&hcr, CX_HCR_TOGGLE,
		  firmware->toggle == !!(step.flags & COMMAND_REPEATS_TOGGLE));
	MFHCA_SET(&hcr, MFHCA_HCR_GO, 1);

	last_status = CARD_AGAIN;
	for (unsigned int i = 0; i <= last; i++)
		card_write(stage.card, MFHCA_REG_HCR + i * sizeof(__be32),
			   mfhca_from_be32(hcr.words[i]));
	hcr.words[last] = mfhca_to_be32(
		card_read(stage.card, MFHCA_REG_HCR + last * sizeof(__be32)));
	/* Nobody holds a lock, so there is nothing to wait for. */
	assert_false(MFHCA_GET(&hcr, MFHCA_HCR_GO));
	return last_status == MFHCA_STATUS_OK;
}

bool stage_wait(struct bytes bytes)
{
	uint8_t exponent;

	TAKE(&bytes, exponent);
	for (int turn = 0; turn < SERVICE_TURNS; turn++) {
		budget = GUEST_BUDGET;
		now += 1ULL << exponent % LONGEST_WAIT;
		card_switch_service(stage.card->sw);
	}
	return true;
}

static void take_back(__u16 opcode, __u8 op_modifier, __u32 number)
{
	const struct command_step step = {
		.opcode = opcode,
		.op_modifier = op_modifier | MFHCA_OPMOD_NO_OUTPUT,
		.in_modifier = number,
	};

	assert_true(stage_command(step, (struct bytes){}));
}

static void take_back_regions(bool windows)
{
	const struct card_mr *regions = stage.card->state->mrs;

	for (__u32 i = 0; i < stage.card->firmware->mrs_used; i++)
		if (regions[i].live && is_mw(&regions[i]) == windows)
			take_back(MFHCA_CMD_HW2SW_MPT, 0, i);
}

void stage_end(void)
{
	const struct card_firmware *firmware = stage.card->firmware;
	const struct card_state *state = stage.card->state;
	const struct card_mr *data =
		card_mr(stage.card, stage.scene->keys[DATA_KEY]);

	card_set_host(stage.card, &copies[stage.scene - scenes].host);
	card_switch_clear_rules(stage.card->sw, 0, 0);
	card_switch_service(stage.card->sw);
	if (firmware->stage != CARD_OPEN)
		return;
	/* An explanation then searches the posted WQEs, which once is enough.
	 */
	stage_command((struct command_step){ .opcode = MFHCA_CMD_HW2SW_MPT,
					     .in_modifier = data - state->mrs },
		      (struct bytes){});
	card_switch_set_client(stage.card->sw, 0, 0, 0);
	for (__u32 i = 0; i < firmware->qps_used; i++)
		if (set_has(&state->live_qps, i))
			take_back(MFHCA_CMD_2RST_QP, MFHCA_OPMOD_ANY_STATE,
				  state->qps[i].config.number);
	for (__u32 i = 0; i < firmware->srqs_used; i++)
		if (state->srqs[i].live)
			take_back(MFHCA_CMD_HW2SW_SRQ, 0,
				  state->srqs[i].number);
	for (__u32 i = 0; i < firmware->cqs_used; i++)
		if (state->cqs[i].live)
			take_back(MFHCA_CMD_HW2SW_CQ, 0, state->cqs[i].number);
	for (__u32 i = 0; i < ARRAY_SIZE(firmware->eqs); i++)
		if (firmware->eqs[i].live)
			take_back(MFHCA_CMD_HW2SW_EQ, 0, i);
	take_back_regions(true);
	take_back_regions(false);
	assert_int_equal(firmware->objects, 0);
}
