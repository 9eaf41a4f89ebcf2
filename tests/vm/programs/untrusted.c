// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Offers the module what no provider would. Usage: vm_untrusted CASE [COUNT]
 * Whoever runs it also looks at the commands that reach the card.
 */
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <mfhca/hw/ih_context.h>

#include "raw.h"

#define SLOT(n)	    ((n)*ARBEL_RECORDS_PER_PAGE)
#define PATIENCE_MS 30000

static const struct chip {
	__u32 id;
	const struct mfhca_ring_ops *rings;
	/* Of a queue itself, with its records in a new page. */
	long pins[KINDS];
	long kept; /* of those, until the context goes */
} chips[] = {
	{ MFHCA_PCI_TAVOR, &tavor_rings, { 0, 0, 0 }, 0 },
	{ MFHCA_PCI_ARBEL, &arbel_rings, { 1, 1, 1 }, 1 },
	{ MFHCA_PCI_CONNECTX, &cx_rings, { 2, 2, 3 }, 0 },
}, *chip = chips;

static struct user user;
static struct region ring;
static struct queue base_cq; /* for the QPs. Its page is in slot 0. */
static long repeats;

/* A valid offer, with its records in a new page in @slot. */
static struct queue offer(enum kind kind, struct region memory, __u32 slot)
{
	struct mfhca_queue_layout rq = chip->rings->rq_layout(0, 0);
	void *page = new_pages(1);

	return (struct queue){
		.kind = kind,
		.ring = memory,
		.pdn = user.pdn,
		.records = { { page, SLOT(slot) }, { page, SLOT(slot) + 1 } },
		.cq = base_cq.handle,
		.sq = chip->rings->sq_layout(&rq, MFHCA_RC, QP_REQUESTS, 1, 0),
	};
}

static void expect_refusal(struct queue queue, int err)
{
	long before = pinned();

	EXPECT(create(&user, &queue), err);
	EXPECT(pinned(), before);
}

static void expect_success(struct queue queue)
{
	long before = pinned();

	EXPECT(create(&user, &queue), 0);
	EXPECT(pinned(), before + chip->pins[queue.kind]);
	EXPECT(destroy(&user, &queue), 0);
	EXPECT(pinned(), before + chip->kept);
}

/* In each of the queue's records in turn. The other is in a mapped page. */
static void refuse_place(enum kind kind, struct place place, int err)
{
	for (int i = 0; i < (kind == SRQ || is_connectx(&user) ? 1 : 2); i++) {
		struct queue queue = offer(kind, ring, 1);

		queue.records[i] = place;
		queue.records[!i] =
			(struct place){ base_cq.records[0].page, 9 };
		expect_refusal(queue, err);
	}
}

static void last_index(void)
{
	void *page = new_pages(1);

	for (enum kind kind = 0; kind < KINDS; kind++) {
		struct queue queue = offer(kind, ring, 1);

		queue.records[0] = (struct place){ page, user.records - 1 };
		queue.records[1] = (struct place){ page, user.records - 2 };
		EXPECT(create(&user, &queue), 0);
		EXPECT(destroy(&user, &queue), 0);
	}
}

static void bad_indices(void)
{
	const __u32 indices[] = { user.records, 1U << 31, 0xffffffff };

	for (enum kind kind = 0; kind < KINDS; kind++)
		for (size_t i = 0; i < sizeof(indices) / sizeof(*indices); i++)
			refuse_place(kind,
				     (struct place){ new_pages(1), indices[i] },
				     EINVAL);
}

static void bad_slots(void)
{
	void *page = new_pages(1);

	for (enum kind kind = 0; kind < KINDS; kind++) {
		refuse_place(kind, (struct place){ page, SLOT(0) + 5 }, EINVAL);
		refuse_place(kind, (struct place){ page + 8, SLOT(1) }, EINVAL);
	}
}

static void *sealed_pages(void)
{
	void *pages = new_pages(RING_PAGES);

	EXPECT(mprotect(pages, RING_PAGES * PAGE, PROT_READ), 0);
	return pages;
}

static void bad_addresses(void)
{
	for (enum kind kind = 0; kind < KINDS; kind++) {
		refuse_place(kind, (struct place){ NULL, SLOT(1) }, EFAULT);
		refuse_place(kind, (struct place){ sealed_pages(), SLOT(1) },
			     EFAULT);
	}
}

/* A CQ's record has two words, and the others have one. */
static void misaligned_records(void)
{
	struct place last_word = { new_pages(1) + PAGE - sizeof(__be32), 0 };

	refuse_place(CQ, last_word, EINVAL);
	for (enum kind kind = 0; kind < KINDS; kind++) {
		struct queue queue = offer(kind, ring, 1);

		refuse_place(kind, (struct place){ last_word.page + 2, 0 },
			     EINVAL);
		queue.records[0] = last_word;
		if (kind != CQ)
			expect_success(queue);
	}
}

static void refuse_ring(struct region memory, int err)
{
	long before = pinned();

	for (enum kind kind = 0; kind < KINDS; kind++)
		expect_refusal(offer(kind, memory, 1), err);
	EXPECT(resize(&user, &base_cq, memory), err);
	EXPECT(pinned(), before);
}

static void bad_rings(void)
{
	struct region half = new_ring(&user);

	refuse_ring((struct region){ .memory = ring.memory + 64 }, EINVAL);
	refuse_ring((struct region){ .memory = NULL }, EFAULT);
	refuse_ring((struct region){ .memory = sealed_pages() }, EFAULT);
	EXPECT(mprotect(half.memory + PAGE, PAGE, PROT_NONE), 0);
	expect_refusal(offer(QP, half, 1), EFAULT);
	EXPECT(resize(&user, &base_cq, half), EFAULT);
}

static void bad_strides(void)
{
	static const struct mfhca_queue_layout layouts[] = {
		{ .entries = 64, .shift = 0 },
		{ .entries = 64, .shift = CX_MIN_SQ_SHIFT - 1 },
		{ .entries = 64, .shift = 11 },
		{ .entries = 64, .shift = 32 + CX_MIN_SQ_SHIFT },
		{ .entries = 1 << 20, .shift = CX_MIN_SQ_SHIFT },
		{ .entries = 1U << 31, .shift = CX_MIN_SQ_SHIFT },
	};
	struct queue qp = offer(QP, ring, 1);

	for (size_t i = 0; i < sizeof(layouts) / sizeof(*layouts); i++) {
		qp.sq = layouts[i];
		expect_refusal(qp, EINVAL);
	}
}

static void short_requests(void)
{
	for (enum kind kind = 0; kind < KINDS; kind++) {
		struct queue queue = offer(kind, ring, 1);

		EXPECT(create_cut_short(&user, &queue, 4), EINVAL);
	}
}

/* The kernel must bounce all DMA, through a small buffer. */
static void mapping_fails(void)
{
	struct region filler = { .memory = new_pages(16) };
	int err = 0;

	for (size_t size = 16 * PAGE; size >= PAGE; size /= 16)
		do
			err = try_register(&user, &filler, size);
		while (!err);
	for (enum kind kind = 0; kind < KINDS; kind++)
		refuse_place(kind, (struct place){ new_pages(1), SLOT(1) },
			     err);
}

static void cycles(void)
{
	struct queue cq = offer(CQ, ring, 1);
	long before = pinned();

	for (long i = 0; i < repeats; i++) {
		EXPECT(create(&user, &cq), 0);
		EXPECT(destroy(&user, &cq), 0);
	}
	EXPECT(pinned(), before + chip->kept);
}

static void limit_pages(long pages)
{
	struct rlimit limit = {};

	getrlimit(RLIMIT_MEMLOCK, &limit);
	limit.rlim_cur = pages * PAGE;
	EXPECT(setrlimit(RLIMIT_MEMLOCK, &limit), 0);
}

static void lock_limit(void)
{
	struct place place = { new_pages(1), SLOT(1 + KINDS) };

	for (enum kind kind = 0; kind < KINDS; kind++) {
		limit_pages(pinned() + chip->pins[kind]);
		expect_success(offer(kind, ring, 1 + kind));
		limit_pages(pinned() + chip->pins[kind] - 1);
		refuse_place(kind, place, ENOMEM);
	}
	limit_pages(0);
	for (enum kind kind = 0; kind < KINDS; kind++)
		refuse_place(kind, place, EPERM);
}

/* A ring stays pinned for its queue, even once it is deregistered. */
static void create_all(struct queue *queues)
{
	for (enum kind kind = 0; kind < KINDS; kind++) {
		struct region memory = new_ring(&user);
		long before;

		queues[kind] = offer(kind, memory, 1 + kind);
		EXPECT(create(&user, &queues[kind]), 0);
		before = pinned();
		if (!is_connectx(&user))
			EXPECT(deregister(&user, &memory), 0);
		EXPECT(pinned(), before);
	}
	connect_to_itself(&user, &queues[QP]);
}

/*
 * Leaves all to the closing of the context. That destroys the newest object
 * first, which is a ring that its CQ still uses.
 */
static void abandon(void)
{
	struct queue queues[KINDS];

	create_all(queues);
	EXPECT(resize(&user, &queues[CQ], new_ring(&user)), 0);
}

static void say_ready(long queues)
{
	printf("ready %ld\n", queues);
	fflush(stdout);
}

/* All have the same ring and records, as none is ever used. */
static void hold_every_qp(void)
{
	struct queue qp = offer(QP, ring, 1);
	long count = 0;
	int err;

	while (!(err = create(&user, &qp)))
		count++;
	EXPECT(err, ENOMEM);
	say_ready(count);
	pause();
}

static void outlive_device(void)
{
	struct ib_uverbs_async_event_desc event;
	struct queue queues[KINDS];
	long before = pinned();

	create_all(queues);
	say_ready(KINDS);
	EXPECT(read(user.async_fd, &event, sizeof(event)), sizeof(event));
	EXPECT(event.event_type, IBV_EVENT_DEVICE_FATAL);

	expect_refusal(offer(CQ, ring, 1 + KINDS), EIO);
	for (enum kind kind = 0; kind < KINDS; kind++)
		EXPECT(destroy(&user, &queues[kind]), 0);
	EXPECT(pinned(), before + KINDS * chip->kept);
}

static void refuse_key(struct region memory, __u32 pdn)
{
	refuse_ring(memory, EINVAL);
	for (enum kind kind = 0; kind < KINDS; kind++) {
		struct queue queue = offer(kind, memory, 1);

		queue.pdn = pdn;
		expect_refusal(queue, EINVAL);
	}
}

static void foreign_keys(void)
{
	struct user other = open_user();
	struct region theirs = new_ring(&other), gone = new_ring(&user);
	struct queue cq = offer(CQ, ring, 1);

	refuse_key(theirs, other.pdn);
	cq.pdn = other.pdn;
	expect_refusal(cq, EINVAL);
	EXPECT(deregister(&user, &gone), 0);
	refuse_key(gone, user.pdn);

	/* The kernel's own regions and PDs are the first that were made. */
	for (__u32 index = 0; index < 32; index++) {
		for (cq.pdn = 0; cq.pdn < 8; cq.pdn++) {
			cq.ring.key = user.chip == MFHCA_PCI_TAVOR ?
					      index :
					      mfhca_index_to_key(index);
			if (cq.pdn != user.pdn)
				EXPECT(create(&user, &cq), EINVAL);
		}
	}
}

static void *map_uar(const struct user *owner, size_t size, off_t offset)
{
	return mmap(NULL, size, PROT_WRITE, MAP_SHARED, owner->fd, offset);
}

/* ConnectX has its BlueFlame page at 1 and its clock at 3. */
static void foreign_uars(void)
{
	EXPECT(map_uar(&user, 2 * PAGE, 0) == MAP_FAILED, true);
	for (off_t page = 0; page < 8; page++)
		EXPECT(map_uar(&user, PAGE, page * PAGE) != MAP_FAILED,
		       !page || (page == 1 && is_connectx(&user)));
}

static void read_only_clock(void)
{
	void *clock =
		mmap(NULL, PAGE, PROT_READ, MAP_SHARED, user.fd, 3 * PAGE);

	EXPECT(clock == MAP_FAILED, false);
	EXPECT(mprotect(clock, PAGE, PROT_READ | PROT_WRITE), -1);
}

/* Only Arbel looks at tags. */
static __be32 *tag(struct place place, enum arbel_record_type type,
		   __u32 number)
{
	struct arbel_record *record = record_at(place);

	if (user.chip != MFHCA_PCI_ARBEL)
		return NULL;
	record->tag = mfhca_to_be32(arbel_record_tag(type, number));
	return &record->counter;
}

static struct mfhca_sq open_send_queue(void)
{
	static __u64 ids[PAGE >> IH_MIN_WQE_SHIFT];
	struct queue qp = offer(QP, new_ring(&user), 1);
	struct mfhca_sq sq;

	EXPECT(create(&user, &qp), 0);
	tag(base_cq.records[0], ARBEL_RECORD_CQ_ARM, base_cq.number);
	tag(base_cq.records[1], ARBEL_RECORD_CQ_CONSUMER, base_cq.number);
	tag(qp.records[1], ARBEL_RECORD_RECEIVE, qp.number);
	sq = (struct mfhca_sq){
		.wq = { .buffer = qp.ring.memory,
			.ids = ids,
			.record = tag(qp.records[0], ARBEL_RECORD_SEND,
				      qp.number),
			.layout = qp.sq,
			.number = qp.number },
	};
	chip->rings->reset_sq(&sq);
	connect_to_itself(&user, &qp);
	return sq;
}

/* Returns the doorbell of an empty WRITE. */
static struct mfhca_doorbell post(struct mfhca_sq *sq)
{
	struct mfhca_draft draft;

	EXPECT(mfhca_sq_open(chip->rings, sq, &draft, 0, MFHCA_WQE_WRITE,
			     IBV_SEND_SIGNALED, 0),
	       0);
	mfhca_draft_remote(&draft, 0, 0);
	return chip->rings->send_alone(sq, &draft);
}

static void ring_at(void *uar, struct mfhca_doorbell doorbell)
{
	if (doorbell.offset % sizeof(__be64))
		WRITE_ONCE(*(__be32 *)(uar + doorbell.offset),
			   mfhca_to_be32(doorbell.value >> 32));
	else
		mmio_write64_be(uar + doorbell.offset,
				mfhca_to_be64(doorbell.value));
}

static bool completes_within(int milliseconds)
{
	const struct mfhca_cq_ring cq = { .buffer = ring.memory,
					  .mask = CQ_MASK,
					  .entry_size = user.cqe_size };
	const void *cqe;

	while (!(cqe = chip->rings->peek(&cq, 0)) && milliseconds--)
		usleep(1000);
	return cqe && !chip->rings->identify(cqe).error;
}

/* A doorbell is not enough: the card must see the parent's ring and record. */
static void write_after_fork(void)
{
	struct mfhca_sq sq = open_send_queue();
	void *uar = map_uar(&user, PAGE, 0);
	pid_t child = fork();

	if (!child)
		_exit(pause());
	ring_at(uar, post(&sq));
	EXPECT(completes_within(PATIENCE_MS), true);
	kill(child, SIGKILL);
	EXPECT(wait(NULL), child);
}

static void foreign_doorbell(void)
{
	struct region page = { .memory = new_pages(1) };
	struct mfhca_sq sq = open_send_queue();
	struct mfhca_doorbell doorbell = post(&sq);
	struct user other = open_user();

	printf("%#x\n", sq.wq.number);
	ring_at(map_uar(&other, PAGE, 0), doorbell);
	/* A command, which cannot overtake the doorbell. */
	EXPECT(try_register(&other, &page, PAGE), 0);
	EXPECT(completes_within(100), false);
	ring_at(map_uar(&user, PAGE, 0), doorbell);
	EXPECT(completes_within(PATIENCE_MS), true);
}

static void foreign_arm(void)
{
	struct mfhca_cq_ring cq = {
		.arm_record = &record_at(base_cq.records[0])->counter,
		.cqn = base_cq.number,
	};
	struct region page = { .memory = new_pages(1) };
	struct user other = open_user();

	printf("%#x\n", cq.cqn);
	ring_at(map_uar(&other, PAGE, 0), chip->rings->arm(&cq, false));
	EXPECT(try_register(&other, &page, PAGE), 0);
}

/* A child with a context of its own tries the handles of its parent's. */
static void foreign_handles(void)
{
	struct region memory = { .memory = new_pages(1) };
	struct queue queues[KINDS];
	int status;

	create_all(queues);
	EXPECT(try_register(&user, &memory, PAGE), 0);
	if (!fork()) {
		struct user other = open_user();

		close(user.fd);
		EXPECT(!deregister(&other, &memory), false);
		for (enum kind kind = 0; kind < KINDS; kind++)
			EXPECT(!destroy(&other, &queues[kind]), false);
		/* Its own PD, with the parent's CQ. */
		EXPECT(!create(&other, &queues[QP]), false);
		_exit(EXIT_SUCCESS);
	}
	wait(&status);
	EXPECT(status, 0);
	EXPECT(deregister(&user, &memory), 0);
	for (enum kind kind = 0; kind < KINDS; kind++)
		EXPECT(destroy(&user, &queues[kind]), 0);
}

int main(int argc, char **argv)
{
#define CASE(function)                      \
	{                                   \
		.name = #function, function \
	}
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = {
		CASE(last_index),	  CASE(bad_indices),
		CASE(bad_addresses),	  CASE(short_requests),
		CASE(mapping_fails),	  CASE(cycles),
		CASE(lock_limit),	  CASE(abandon),
		CASE(outlive_device),	  CASE(foreign_keys),
		CASE(foreign_uars),	  CASE(write_after_fork),
		CASE(foreign_doorbell),	  CASE(bad_slots),
		CASE(misaligned_records), CASE(bad_rings),
		CASE(bad_strides),	  CASE(hold_every_qp),
		CASE(read_only_clock),	  CASE(foreign_arm),
		CASE(foreign_handles),
	};

	EXPECT(argc > 1 && geteuid(), true);
	repeats = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
	user = open_user();
	while (chip->id != user.chip)
		EXPECT(++chip < chips + sizeof(chips) / sizeof(*chips), true);
	ring = new_ring(&user);
	if (chip->rings->format_cq)
		chip->rings->format_cq(ring.memory, CQ_MASK);
	base_cq = offer(CQ, ring, 0);
	EXPECT(create(&user, &base_cq), 0);

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		if (!strcmp(argv[1], cases[i].name)) {
			cases[i].run();
			return EXIT_SUCCESS;
		}
	}
	errx(EXIT_FAILURE, "no case is named %s", argv[1]);
}
