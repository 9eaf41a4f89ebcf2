// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <stdlib.h>

#include <mfhca/queue/arbel.h>
#include <mfhca/queue/connectx.h>
#include <mfhca/queue/cq.h>
#include <mfhca/queue/packet.h>
#include <mfhca/queue/tavor.h>

/* The card has its own. */
#undef likely
#undef unlikely
#include "card/engine/message.h"
#include "stage.h"
#include "traffic.h"

#define MOST_PIECES  2
#define MOST_INLINE  60
#define MOST_REPEATS 4

/* What each page of the data is for. The last holds these two. */
#define SOURCE	  0
#define TARGET	  MFHCA_PAGE_SIZE
#define RECEIVED  (2 * MFHCA_PAGE_SIZE)
#define VECTOR	  (3 * MFHCA_PAGE_SIZE)
#define PAGE_LIST (VECTOR + 64)

#define REMOTE_RIGHTS                                       \
	(IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE | \
	 IBV_ACCESS_REMOTE_ATOMIC)

struct due_doorbells doorbells;

static struct traffic {
	const struct mfhca_ring_ops *rings;
	struct mfhca_sq sqs[SENDERS];
	struct mfhca_shared_rq
		rqs[THE_CQ]; /* a QP uses only the first member */
	struct mfhca_cq_ring cq;
} host;

static __be32 *record(const struct scene_queue *queue, unsigned int which)
{
	return queue->records[which] ? stage_at(queue->records[which]) : NULL;
}

static struct mfhca_wq make_wq(const struct scene_queue *queue, bool receives)
{
	static __u64 ids[64];
	struct mfhca_wq wq = {
		.buffer = stage_at(queue->ring),
		.ids = ids,
		.record = record(queue, receives),
		.layout = receives ? queue->rq : queue->sq,
		.max_sges = MOST_PIECES,
		.number = queue->number,
	};

	assert_in_range(wq.layout.entries, 0, COUNT(ids));
	if (wq.record && queue->tags[receives])
		wq.record[1] = mfhca_to_be32(queue->tags[receives]);
	return wq;
}

static void format_cq(const struct scene_queue *queue)
{
	host.cq = (struct mfhca_cq_ring){
		.buffer = stage_at(queue->ring),
		.arm_record = record(queue, 0),
		.consumer_record = make_wq(queue, true).record,
		.mask = queue->rq.entries - 1,
		.entry_size = stage.scene->cqe_size,
		.cqn = queue->number,
	};
	if (host.rings->format_cq)
		host.rings->format_cq(host.cq.buffer, host.cq.mask);
}

struct traffic *traffic_format(void)
{
	const struct scene *scene = stage.scene;
	__u16 device = card_model_named(scene->chip)->pci_device;

	host = (struct traffic){
		.rings = device == MFHCA_PCI_CONNECTX ? &cx_rings :
			 device == MFHCA_PCI_ARBEL    ? &arbel_rings :
							&tavor_rings,
	};
	for (enum queue_name name = RC_QP; name < THE_CQ; name++) {
		const struct scene_queue *queue = &scene->queues[name];

		if (queue->rq.entries) {
			host.rqs[name].wq = make_wq(queue, true);
			if (name < SENDERS)
				host.rings->reset_rq(&host.rqs[name].wq);
			else
				mfhca_srq_init(host.rings, &host.rqs[name]);
		}
		if (queue->sq.entries) {
			host.sqs[name].wq = make_wq(queue, false);
			host.sqs[name].max_inline =
				queue->is_kernel ? 0 : MOST_INLINE;
			host.rings->reset_sq(&host.sqs[name]);
		}
	}
	format_cq(&scene->queues[THE_CQ]);
	return exact_copy((struct bytes){ (void *)&host, sizeof(host) }, 0);
}

void traffic_begin(const struct traffic *formatted)
{
	host = *formatted;
	doorbells.count = 0;
}

static void add_doorbell(enum queue_name name, struct mfhca_doorbell doorbell)
{
	if (doorbell.offset && doorbells.count < COUNT(doorbells.steps))
		doorbells.steps[doorbells.count++] = (struct doorbell_step){
			stage.scene->queues[name].uar * MFHCA_PAGE_SIZE +
				doorbell.offset,
			doorbell.value,
		};
}

void traffic_ring(void)
{
	for (unsigned int i = 0; i < doorbells.count; i++)
		card_write_uar64(stage.card, doorbells.steps[i].offset,
				 doorbells.steps[i].value);
	doorbells.count = 0;
}

static struct ibv_sge piece(__u32 offset, __u32 length)
{
	return (struct ibv_sge){ DATA_IOVA + offset, length,
				 stage.scene->keys[DATA_KEY] };
}

bool traffic_post_receive(enum queue_name name)
{
	const struct ibv_sge pieces[] = {
		piece(RECEIVED, 64),
		piece(RECEIVED + 64, MFHCA_PAGE_SIZE - 64),
	};
	struct mfhca_shared_rq *rq = &host.rqs[name];
	bool is_shared = name >= SENDERS;

	if (is_shared ? mfhca_srq_post(host.rings, rq, 0, pieces, 2, false) :
			mfhca_rq_post(host.rings, &rq->wq, 0, pieces, 2, false))
		return false;
	add_doorbell(name, is_shared ? host.rings->announce_shared(&rq->wq) :
				       host.rings->announce_receives(&rq->wq));
	return true;
}

static enum queue_name receiver_for(enum queue_name name)
{
	if (name == XRC_SENDER)
		return XRC_SRQ;
	return name == RC_QP ? THE_SRQ : name == RC_PEER ? RC_QP : name;
}

static void add_datagram(struct mfhca_draft *draft, bool multicast)
{
	const struct scene *scene = stage.scene;
	struct mfhca_av av = {};

	MFHCA_SET(&av, MFHCA_AV_PORT, 1);
	MFHCA_SET(&av, MFHCA_AV_PD, scene->pd);
	MFHCA_SET(&av, MFHCA_AV_DLID,
		  multicast ? MFHCA_FIRST_MULTICAST_LID : 1);
	MFHCA_SET(&av, MFHCA_AV_GLOBAL, multicast || scene->is_ethernet);
	memcpy(MFHCA_AT(&av, MFHCA_AV_DGID),
	       multicast ? scene->group : scene->gid, sizeof(scene->gid));
	if (host.rings == &tavor_rings) {
		*(struct mfhca_av *)stage_at(scene->data + VECTOR) = av;
		av = tavor_refer_to_av(scene->keys[DATA_KEY],
				       DATA_IOVA + VECTOR);
	}
	mfhca_set_datagram(
		mfhca_draft_reserve(draft, sizeof(struct mfhca_datagram_seg)),
		&av,
		multicast ? MFHCA_MULTICAST_QPN : scene->queues[UD_QP].number,
		SCENE_QKEY);
}

/* Back to front, so that the region is not contiguous. */
static void add_registration(struct mfhca_draft *draft, __u32 key)
{
	const __u64 data = stage.scene->data, pages = 3;
	__be64 *list = stage_at(data + PAGE_LIST);

	for (__u64 i = 0; i < pages; i++)
		list[pages - 1 - i] = mfhca_to_be64(data + i * MFHCA_PAGE_SIZE +
						    MFHCA_MTT_PRESENT);
	cx_draft_register(draft, key, IBV_ACCESS_LOCAL_WRITE | REMOTE_RIGHTS,
			  data + PAGE_LIST, MFHCA_PAGE_SHIFT, DATA_IOVA,
			  pages * MFHCA_PAGE_SIZE);
}

static void add_target(struct mfhca_draft *draft, struct post_step step,
		       __u32 key)
{
	if (step.opcode == MFHCA_WQE_BIND)
		cx_draft_bind(draft,
			      &(struct mfhca_bind){
				      .mw_key = key,
				      .mr_key = stage.scene->keys[DATA_KEY],
				      .access = REMOTE_RIGHTS,
				      .type_2 = step.key == WINDOW_2_KEY,
				      .address = DATA_IOVA + TARGET,
				      .length = MFHCA_PAGE_SIZE,
			      });
	else if (step.opcode == MFHCA_WQE_FAST_REGISTER)
		add_registration(draft, key);
	else if (step.opcode == MFHCA_WQE_INVALIDATE)
		cx_draft_invalidate(draft, key);
	else if (step.queue == UD_QP)
		add_datagram(draft, step.flags & POST_MULTICAST);
	else if (!is_send(step.opcode))
		mfhca_draft_remote(draft, key, DATA_IOVA + TARGET);
	if (is_atomic(step.opcode))
		mfhca_draft_atomic(draft, 1, 0);
	if (step.queue == XRC_SENDER)
		cx_draft_srqn(draft, stage.scene->queues[XRC_SRQ].number);
}

static int add_data(struct mfhca_sq *sq, struct mfhca_draft *draft,
		    struct post_step step)
{
	const struct ibv_sge pieces[] = { piece(SOURCE, step.length),
					  piece(SOURCE + 512, step.length) };
	struct mfhca_inline data = mfhca_inline_begin(draft->data);

	if (is_local(step.opcode))
		return 0;
	if (!(step.flags & POST_INLINE))
		return mfhca_draft_gather(host.rings, sq, draft, pieces,
					  step.pieces);
	if (mfhca_inline_add(host.rings, sq, draft, &data,
			     stage_at(stage.scene->data), step.length))
		return EINVAL;
	mfhca_inline_end(host.rings, draft, &data);
	return 0;
}

static bool offers(__u8 name, __u8 opcode)
{
	return name <= KERNEL_QP && stage.scene->queues[name].ring &&
	       opcode < 32 &&
	       (host.rings->opcodes &
		mfhca_transport_opcodes(stage.scene->queues[name].transport)) >>
			       opcode &
		       1;
}

static bool add_request(struct post_step step)
{
	struct mfhca_sq *sq = &host.sqs[step.queue];
	__u32 key = stage.scene->keys[step.key % KEYS];
	unsigned int flags =
		(step.flags & POST_UNSIGNALED ? 0 : IBV_SEND_SIGNALED) |
		(step.flags & POST_SOLICITED ? IBV_SEND_SOLICITED : 0);
	struct mfhca_draft draft;

	if ((is_send(step.opcode) || step.opcode == MFHCA_WQE_WRITE_IMM) &&
	    !(step.flags & POST_UNEXPECTED))
		traffic_post_receive(receiver_for(step.queue));
	if (mfhca_sq_open(host.rings, sq, &draft, 0, step.opcode, flags,
			  mfhca_to_be32(key)))
		return false;
	add_target(&draft, step, key);
	if (add_data(sq, &draft, step))
		return false;
	host.rings->link_send(sq, &draft);
	return true;
}

static void announce(enum queue_name name)
{
	stage.privileged |= stage.scene->queues[name].is_kernel;
	while (mfhca_wq_due(&host.sqs[name].wq))
		add_doorbell(name, host.rings->announce_sends(&host.sqs[name]));
}

bool traffic_post(struct post_step step)
{
	bool taken = true;

	if (!offers(step.queue, step.opcode))
		return false;
	if (step.flags & POST_ARMED)
		add_doorbell(THE_CQ,
			     host.rings->arm(&host.cq,
					     step.flags & POST_SOLICITED));
	for (int left = step.repeats % MOST_REPEATS; left >= 0; left--)
		taken &= add_request(step);
	announce(step.queue);
	return taken;
}

/* The first bytes go the way of headers, whatever they are. */
bool traffic_post_packet(enum queue_name name, struct bytes packet)
{
	const __u32 split = 8;
	struct mfhca_packet_headers headers = {
		.bytes = stage_at(stage.scene->data + SOURCE),
		.place = piece(SOURCE, split),
	};
	struct mfhca_sq *sq = &host.sqs[name];
	struct mfhca_draft draft;
	struct ibv_sge rest;
	__u8 options;

	TAKE(&packet, options);
	rest = piece(SOURCE + split,
		     packet.size > split ? packet.size - split : 0);
	take_bytes(&packet, (void *)headers.bytes, MFHCA_PAGE_SIZE);
	headers.flags = options & 1 ? MFHCA_MLX_KEEP_SOURCE_LID : 0;
	if (mfhca_sq_open(host.rings, sq, &draft, 0,
			  options & 2 ? MFHCA_WQE_SEND_IMM : MFHCA_WQE_SEND,
			  IBV_SEND_SIGNALED, 0) ||
	    mfhca_draft_packet(host.rings, sq, &draft, &headers, &rest, 1))
		return false;
	host.rings->link_send(sq, &draft);
	announce(name);
	return true;
}

/* The input may have written the CQ itself, so a CQE can name anything. */
static void retire(struct mfhca_cqe_tag tag)
{
	enum queue_name name = RC_QP;
	struct mfhca_wq *wq;
	__u64 id;

	while (name < SENDERS && stage.scene->queues[name].number != tag.qpn)
		name++;
	if (tag.xrc || (name == RC_PEER && !tag.send)) {
		mfhca_srq_release(host.rings,
				  &host.rqs[tag.xrc ? XRC_SRQ : THE_SRQ],
				  tag.wqe, &id, false);
	} else if (name < SENDERS) {
		wq = tag.send ? &host.sqs[name].wq : &host.rqs[name].wq;
		wq->tail += wq->tail != wq->head;
	}
}

int traffic_poll(void)
{
	bool failed = false;
	__u32 count = 0;

	for (void *cqe;
	     count <= host.cq.mask && (cqe = host.rings->peek(&host.cq, 0));
	     count++) {
		struct mfhca_cqe_tag tag = host.rings->identify(cqe);

		if (!tag.send)
			card_copy_out(stage.card, tag.qpn);
		failed |= tag.error;
		retire(tag);
		host.rings->consume(&host.cq, cqe);
	}
	if (count)
		add_doorbell(THE_CQ, host.rings->publish(&host.cq));
	else
		card_progress(stage.card, host.cq.cqn);
	traffic_ring();
	return failed ? -1 : (int)count;
}

bool traffic_step(struct bytes bytes)
{
	struct post_step step = { .opcode = MFHCA_WQE_SEND,
				  .flags = POST_ARMED,
				  .pieces = 1,
				  .length = 100 };

	if (bytes.size) {
		TAKE(&bytes, step);
		traffic_post(step);
	} else {
		for (; step.queue <= KERNEL_QP; step.queue++, step.flags = 0)
			traffic_post(step);
	}
	traffic_ring();
	return traffic_poll() >= 0;
}

static void key_examples(void (*use)(const struct post_step *, size_t),
			 __u8 name, __u8 opcode, __u8 key)
{
	/* A window of type 2 serves the QP that bound it, so that is its peer.
	 */
	__u8 user = name == RC_QP ? RC_PEER : name;
	struct post_step steps[] = {
		{ .queue = name, .opcode = opcode, .key = key },
		{ user, MFHCA_WQE_WRITE, key, .pieces = 2, .length = 40 },
		{ user, MFHCA_WQE_SEND_INVALIDATE, key, .pieces = 0 },
	};

	if (!offers(name, opcode))
		return;
	use(steps, key == WINDOW_2_KEY ? 3 : 2);
	steps[2] = steps[0];
	steps[2].opcode = MFHCA_WQE_INVALIDATE;
	if (key != WINDOW_1_KEY)
		use(steps, 3);
}

void traffic_examples(void (*use)(const struct post_step *steps, size_t count))
{
	for (enum queue_name name = RC_QP; name <= KERNEL_QP; name++) {
		for (__u8 opcode = MFHCA_WQE_WRITE; !is_local(opcode);
		     opcode++) {
			struct post_step step = { name, opcode, DATA_KEY,
						  .pieces = 1, .length = 8 };

			if (!offers(name, opcode))
				continue;
			use(&step, 1);
			if (opcode != MFHCA_WQE_SEND &&
			    opcode != MFHCA_WQE_WRITE)
				continue;
			step.flags = POST_ARMED | POST_SOLICITED |
				     (name == UD_QP ? POST_MULTICAST : 0);
			step.pieces = step.repeats = 2;
			use(&step, 1);
			step.flags = POST_INLINE;
			step.length = MOST_INLINE;
			if (name != KERNEL_QP)
				use(&step, 1);
		}
	}
	key_examples(use, RC_QP, MFHCA_WQE_BIND, WINDOW_1_KEY);
	key_examples(use, RC_QP, MFHCA_WQE_BIND, WINDOW_2_KEY);
	key_examples(use, KERNEL_QP, MFHCA_WQE_FAST_REGISTER, FAST_KEY);
}
