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

static struct user user;
static struct region ring;
static struct queue base_cq; /* for the QPs. Its page is in slot 0. */
static long repeats;

/* A valid offer, with its records in a new page in @slot. */
static struct queue offer(enum kind kind, __u32 key, __u32 slot)
{
	void *page = new_pages(1);

	return (struct queue){
		.kind = kind,
		.key = key,
		.pdn = user.pdn,
		.records = { { page, SLOT(slot) }, { page, SLOT(slot) + 1 } },
		.cq = base_cq.handle,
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
	EXPECT(pinned(), before + 1);
	EXPECT(destroy(&user, &queue), 0);
	EXPECT(pinned(), before);
}

/* In each of the queue's records in turn. The other is in a mapped page. */
static void refuse_place(enum kind kind, struct place place, int err)
{
	for (int i = 0; i < (kind == SRQ ? 1 : 2); i++) {
		struct queue queue = offer(kind, ring.key, 1);

		queue.records[i] = place;
		queue.records[!i] =
			(struct place){ base_cq.records[0].page, 9 };
		expect_refusal(queue, err);
	}
}

static void last_index(void)
{
	for (enum kind kind = 0; kind < KINDS; kind++) {
		struct queue queue = offer(kind, ring.key, 1);

		queue.records[0].index = user.records - 1;
		queue.records[1].index = user.records - 2;
		expect_success(queue);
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

static void bad_addresses(void)
{
	void *page = new_pages(1), *sealed = new_pages(1);

	EXPECT(mprotect(sealed, PAGE, PROT_READ), 0);
	for (enum kind kind = 0; kind < KINDS; kind++) {
		refuse_place(kind, (struct place){ page, SLOT(0) + 5 }, EINVAL);
		refuse_place(kind, (struct place){ page + 8, SLOT(1) }, EINVAL);
		refuse_place(kind, (struct place){ NULL, SLOT(1) }, EFAULT);
		refuse_place(kind, (struct place){ sealed, SLOT(1) }, EFAULT);
	}
}

static void short_requests(void)
{
	for (enum kind kind = 0; kind < KINDS; kind++) {
		struct queue queue = offer(kind, ring.key, 1);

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
	struct queue cq = offer(CQ, ring.key, 1);
	long before = pinned();

	for (long i = 0; i < repeats; i++) {
		EXPECT(create(&user, &cq), 0);
		EXPECT(destroy(&user, &cq), 0);
	}
	EXPECT(pinned(), before);
}

static void limit_pages(long pages)
{
	struct rlimit limit = { pages * PAGE, pages * PAGE };

	EXPECT(setrlimit(RLIMIT_MEMLOCK, &limit), 0);
}

static void lock_limit(void)
{
	struct place place = { new_pages(1), SLOT(1) };

	limit_pages(pinned() + 1);
	expect_success(offer(CQ, ring.key, 1));
	limit_pages(pinned());
	for (enum kind kind = 0; kind < KINDS; kind++)
		refuse_place(kind, place, ENOMEM);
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

		queues[kind] = offer(kind, memory.key, 1 + kind);
		EXPECT(create(&user, &queues[kind]), 0);
		before = pinned();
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
	EXPECT(resize(&user, &queues[CQ], new_ring(&user).key), 0);
}

static void outlive_device(void)
{
	struct ib_uverbs_async_event_desc event;
	struct queue queues[KINDS];
	long before = pinned();

	create_all(queues);
	puts("ready");
	fflush(stdout);
	EXPECT(read(user.async_fd, &event, sizeof(event)), sizeof(event));
	EXPECT(event.event_type, IBV_EVENT_DEVICE_FATAL);

	expect_refusal(offer(CQ, ring.key, 1 + KINDS), EIO);
	for (enum kind kind = 0; kind < KINDS; kind++)
		EXPECT(destroy(&user, &queues[kind]), 0);
	EXPECT(pinned(), before);
}

static void refuse_key(__u32 key, __u32 pdn)
{
	for (enum kind kind = 0; kind < KINDS; kind++) {
		struct queue queue = offer(kind, key, 1);

		expect_refusal(queue, EINVAL);
		queue.pdn = pdn;
		expect_refusal(queue, EINVAL);
	}
	EXPECT(resize(&user, &base_cq, key), EINVAL);
}

static void foreign_keys(void)
{
	struct user other = open_user();
	struct region theirs = new_ring(&other), gone = new_ring(&user);
	struct queue cq = offer(CQ, ring.key, 1);

	refuse_key(theirs.key, other.pdn);
	cq.pdn = other.pdn;
	expect_refusal(cq, EINVAL);
	EXPECT(deregister(&user, &gone), 0);
	refuse_key(gone.key, user.pdn);

	/* The kernel's own regions and PDs are the first that were made. */
	for (__u32 index = 0; index < 32; index++) {
		for (cq.pdn = 0; cq.pdn < 8; cq.pdn++) {
			cq.key = mfhca_index_to_key(index);
			if (cq.pdn != user.pdn)
				EXPECT(create(&user, &cq), EINVAL);
		}
	}
}

static void *map_uar(const struct user *owner, size_t size, off_t offset)
{
	return mmap(NULL, size, PROT_WRITE, MAP_SHARED, owner->fd, offset);
}

static void foreign_uars(void)
{
	EXPECT(map_uar(&user, 2 * PAGE, 0) == MAP_FAILED, true);
	EXPECT(map_uar(&user, PAGE, PAGE) == MAP_FAILED, true);
	EXPECT(map_uar(&user, PAGE, 0) == MAP_FAILED, false);
}

static struct arbel_record *tag(struct place place, enum arbel_record_type type,
				__u32 number)
{
	struct arbel_record *record = place.page;

	record += place.index % ARBEL_RECORDS_PER_PAGE;
	record->tag = mfhca_to_be32(arbel_record_tag(type, number));
	return record;
}

static struct mfhca_sq open_send_queue(void)
{
	static __u64 ids[QP_REQUESTS];
	const struct mfhca_queue_layout rq = arbel_rq_layout(0, 0);
	struct region memory = new_ring(&user);
	struct queue qp = offer(QP, memory.key, 1);
	struct mfhca_sq sq;

	EXPECT(create(&user, &qp), 0);
	tag(base_cq.records[0], ARBEL_RECORD_CQ_ARM, base_cq.number);
	tag(base_cq.records[1], ARBEL_RECORD_CQ_CONSUMER, base_cq.number);
	tag(qp.records[1], ARBEL_RECORD_RECEIVE, qp.number);
	sq = (struct mfhca_sq){
		.wq = { .buffer = memory.memory,
			.ids = ids,
			.record = tag(qp.records[0], ARBEL_RECORD_SEND,
				      qp.number),
			.layout = arbel_sq_layout(&rq, MFHCA_RC, QP_REQUESTS, 1,
						  0) },
		.qpn = qp.number,
	};
	arbel_sq_init(&sq);
	connect_to_itself(&user, &qp);
	return sq;
}

/* Returns the doorbell of an empty WRITE. */
static __be64 post(struct mfhca_sq *sq)
{
	struct mfhca_draft draft;

	EXPECT(arbel_sq_open(sq, &draft, 0, MFHCA_WQE_WRITE, IBV_SEND_SIGNALED,
			     0),
	       0);
	mfhca_draft_remote(&draft, 0, 0);
	return mfhca_to_be64(arbel_sq_post_alone(sq, draft));
}

static bool completes_within(int milliseconds)
{
	const struct mfhca_cq_ring cq = { .buffer = ring.memory,
					  .mask = CQ_MASK };

	while (milliseconds-- && !ih_cq_peek(&cq, 0))
		usleep(1000);
	return ih_cq_peek(&cq, 0) && !ih_cqe_is_error(ih_cq_at(&cq, 0));
}

/* Whatever the doorbell says, the card does only what the record counts. */
static void write_after_fork(void)
{
	struct mfhca_sq sq = open_send_queue();
	void *uar = map_uar(&user, PAGE, 0);
	pid_t child = fork();

	if (!child)
		_exit(pause());
	mmio_write64_be(uar + IH_UAR_SEND, post(&sq));
	EXPECT(completes_within(PATIENCE_MS), true);
	kill(child, SIGKILL);
	EXPECT(wait(NULL), child);
}

static void foreign_doorbell(void)
{
	struct mfhca_sq sq = open_send_queue();
	struct user other = open_user();
	__be64 doorbell = post(&sq);

	printf("%#x\n", sq.qpn);
	mmio_write64_be(map_uar(&other, PAGE, 0) + IH_UAR_SEND, doorbell);
	/* A command, which cannot overtake the doorbell. */
	new_ring(&other);
	EXPECT(completes_within(100), false);
	mmio_write64_be(map_uar(&user, PAGE, 0) + IH_UAR_SEND, doorbell);
	EXPECT(completes_within(PATIENCE_MS), true);
}

int main(int argc, char **argv)
{
#define CASE(function)              \
	{                           \
#function, function \
	}
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = {
		CASE(last_index),	CASE(bad_indices),
		CASE(bad_addresses),	CASE(short_requests),
		CASE(mapping_fails),	CASE(cycles),
		CASE(lock_limit),	CASE(abandon),
		CASE(outlive_device),	CASE(foreign_keys),
		CASE(foreign_uars),	CASE(write_after_fork),
		CASE(foreign_doorbell),
	};

	EXPECT(argc > 1 && geteuid(), true);
	repeats = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
	user = open_user();
	ring = new_ring(&user);
	ih_cq_format(ring.memory, CQ_MASK);
	base_cq = offer(CQ, ring.key, 0);
	EXPECT(create(&user, &base_cq), 0);

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		if (!strcmp(argv[1], cases[i].name)) {
			cases[i].run();
			return EXIT_SUCCESS;
		}
	}
	errx(EXIT_FAILURE, "no case is named %s", argv[1]);
}
