// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <sys/mman.h>

#include "node.h"

#define RECEIVES 8 /* of each link */
#define SLOTS	 (NODE_LINKS * RECEIVES)
#define WORDS	 2048 /* the most in a message, beyond what is staged */
#define WRITES	 3
#define REQUEST	 SLOTS /* the id of each; those of receives are below */

struct message {
	uint64_t checksum, number, words[WORDS];
};

/* What a link registers. Its peer reaches the first two. */
struct area {
	uint64_t counter;
	struct message target;
	struct message outgoing, echo;
	uint64_t fetched;
};

static struct {
	struct area areas[NODE_LINKS];
	struct message slots[SLOTS];
} * memory;

static struct node_options options;
static struct ibv_context *context;
static struct ibv_pd *pd;
static struct ibv_cq *cq;
static struct ibv_srq *srq;
static struct ibv_mr *slots_mr;
static struct link *links[NODE_LINKS];
static bool is_posted[SLOTS], was_used[SLOTS];

static struct area *area_of(const struct link *link)
{
	return link->mr->addr;
}

static uint64_t checksum(const struct message *message, size_t length)
{
	uint64_t sum = length + message->number;

	for (size_t i = 0; i < (length - offsetof(struct message, words)) / 8;
	     i++)
		sum = (sum ^ message->words[i]) * 0x100000001b3;
	return sum;
}

/* Returns its length, of which each power of two is about as likely. */
static size_t compose(struct message *message, uint64_t number)
{
	size_t most = WORDS >> rand_r(&options.seed) % 11;
	size_t words = 1 + rand_r(&options.seed) % most;
	size_t length = offsetof(struct message, words) + 8 * words;
	uint64_t word = rand_r(&options.seed);

	message->number = number;
	for (size_t i = 0; i < words; i++)
		message->words[i] = word = word * 6364136223846793005 + 1;
	message->checksum = checksum(message, length);
	return length;
}

static void post_slot(unsigned int slot)
{
	struct ibv_sge sge = { (uintptr_t)&memory->slots[slot],
			       sizeof(struct message), slots_mr->lkey };
	struct ibv_recv_wr *bad, wr = { slot, NULL, &sge, 1 };

	is_posted[slot] = true;
	assert_int_equal(srq ? ibv_post_srq_recv(srq, &wr, &bad) :
			       ibv_post_recv(links[slot / RECEIVES]->qp, &wr,
					     &bad),
			 0);
}

static void map_memory(void)
{
	int fd = options.shares_memory ? memfd_create("node", MFD_CLOEXEC) : -1;

	if (options.shares_memory)
		assert_int_equal(ftruncate(fd, sizeof(*memory)), 0);
	memory = mmap(NULL, sizeof(*memory), PROT_READ | PROT_WRITE,
		      fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, fd, 0);
	assert_true(memory != MAP_FAILED);
}

void node_open(struct node_options wanted)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);

	options = wanted;
	map_memory();
	assert_non_null(devices);
	assert_non_null(context = ibv_open_device(devices[options.device]));
	ibv_free_device_list(devices);
	assert_non_null(pd = ibv_alloc_pd(context));
	assert_non_null(cq = ibv_create_cq(context, 4 * SLOTS, NULL, NULL, 0));
	assert_non_null(slots_mr = ibv_reg_mr(pd, memory->slots,
					      sizeof(memory->slots),
					      FULL_ACCESS));
	if (!options.has_srq)
		return;
	srq = ibv_create_srq(
		pd, &(struct ibv_srq_init_attr){ .attr = { SLOTS, 1, 0 } });
	assert_non_null(srq);
	for (unsigned int slot = 0; slot < SLOTS; slot++)
		post_slot(slot);
}

static struct ibv_qp *create_qp(void)
{
	struct ibv_qp_init_attr init = {
		.send_cq = cq,
		.recv_cq = cq,
		.srq = srq,
		.cap = { WRITES + 1, RECEIVES, 1, 1, 0 },
		.qp_type = IBV_QPT_RC,
	};
	struct ibv_qp *qp = ibv_create_qp(pd, &init);

	assert_non_null(qp);
	return qp;
}

void node_add_link(unsigned int index, struct link *link)
{
	struct area *area = &memory->areas[index];
	struct ibv_port_attr port;

	area->counter = 0;
	*link = (struct link){
		.qp = create_qp(),
		.mr = ibv_reg_mr(pd, area, sizeof(*area), FULL_ACCESS),
		.address = (uintptr_t)area,
	};
	assert_non_null(link->mr);
	assert_int_equal(ibv_query_port(context, 1, &port), 0);
	link->qpn = link->qp->qp_num;
	link->rkey = link->mr->rkey;
	link->lid = port.lid;
	links[index] = link;
}

void node_connect(struct link *link, const struct link *peer)
{
	const struct ibv_qp_attr attr = {
		.port_num = 1,
		.qp_access_flags = FULL_ACCESS,
		.ah_attr = { .dlid = peer->lid, .port_num = 1 },
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = peer->qpn,
		.max_rd_atomic = 1,
		.max_dest_rd_atomic = 1,
		.min_rnr_timer = 8,
		.rnr_retry = 7,
		.timeout = ACK_TIMEOUT,
		.retry_cnt = 7,
	};
	const unsigned int first = (area_of(link) - memory->areas) * RECEIVES;

	link->peer = peer;
	assert_int_equal(raise_qp(link->qp, attr, IBV_QPS_RTS), 0);
	for (unsigned int i = 0; !srq && i < RECEIVES; i++)
		post_slot(first + i);
}

static void await_last_wqe(const struct link *link)
{
	struct ibv_async_event event;

	do {
		assert_true(is_readable(context->async_fd, PATIENCE_MS));
		assert_int_equal(ibv_get_async_event(context, &event), 0);
		ibv_ack_async_event(&event);
		assert_int_equal(event.event_type,
				 IBV_EVENT_QP_LAST_WQE_REACHED);
		event.element.qp->qp_context = context;
	} while (!link->qp->qp_context);
}

void node_remove_link(unsigned int index)
{
	struct link *link = links[index];

	/* The rule for a QP on an SRQ. Its context notes that the event came.
	 */
	if (srq && link->failure) {
		if (!link->qp->qp_context)
			await_last_wqe(link);
		for (int i = 0; i < 4 * SLOTS && node_poll(); i++)
			continue;
	}
	assert_int_equal(ibv_destroy_qp(link->qp), 0);
	assert_int_equal(ibv_dereg_mr(link->mr), 0);
	links[index] = NULL;
}

static struct ibv_sge sge_of(const struct link *link, void *start,
			     size_t length)
{
	return (struct ibv_sge){ (uintptr_t)start, length, link->mr->lkey };
}

/* The pieces go as a burst, and the READ shows what has become of them. */
static void prepare_echo(const struct link *link, struct ibv_send_wr *wrs)
{
	const uint64_t target =
		link->peer->address + offsetof(struct area, target);
	struct area *area = area_of(link);
	const size_t length = compose(&area->outgoing, link->rounds);

	for (size_t i = 0; i <= WRITES; i++) {
		const size_t from = i < WRITES ? length * i / WRITES : 0;

		wrs[i].wr.rdma.remote_addr = target + from;
		wrs[i].wr.rdma.rkey = link->peer->rkey;
		if (i == WRITES)
			break;
		wrs[i].opcode = IBV_WR_RDMA_WRITE;
		wrs[i].next = &wrs[i + 1];
		wrs[i].send_flags = 0;
		*wrs[i].sg_list = sge_of(link, (char *)&area->outgoing + from,
					 length * (i + 1) / WRITES - from);
	}
	wrs[WRITES].opcode = IBV_WR_RDMA_READ;
	*wrs[WRITES].sg_list = sge_of(link, &area->echo, length);
}

void node_start_round(struct link *link)
{
	struct ibv_send_wr wrs[WRITES + 1], *bad;
	struct area *area = area_of(link);
	struct ibv_sge sges[WRITES + 1];

	if (link->is_busy || link->failure)
		return;
	for (size_t i = 0; i <= WRITES; i++)
		wrs[i] = (struct ibv_send_wr){
			.wr_id = REQUEST,
			.sg_list = &sges[i],
			.num_sge = 1,
			.opcode = IBV_WR_SEND,
			.send_flags = IBV_SEND_SIGNALED,
		};
	switch (rand_r(&options.seed) % 4) {
	case 0:
		prepare_echo(link, wrs);
		break;
	case 1:
		sges[0] = sge_of(link, &area->fetched, sizeof(area->fetched));
		wrs[0].opcode = IBV_WR_ATOMIC_FETCH_AND_ADD;
		wrs[0].wr.atomic.remote_addr = link->peer->address;
		wrs[0].wr.atomic.rkey = link->peer->rkey;
		wrs[0].wr.atomic.compare_add = 1;
		break;
	default:
		sges[0] = sge_of(link, &area->outgoing,
				 compose(&area->outgoing, link->sent));
	}
	link->is_busy = true;
	link->is_posting = true;
	assert_int_equal(ibv_post_send(link->qp, wrs, &bad), 0);
	link->is_posting = false;
}

static void finish_round(struct link *link, const struct ibv_wc *wc)
{
	const struct area *area = area_of(link);

	if (wc->status || link->failure) {
		link->failure = link->failure ?: wc->status;
		return;
	}
	assert_true(link->is_busy);
	link->is_busy = false;
	link->rounds++;
	if (wc->opcode == IBV_WC_SEND) {
		link->sent++;
	} else if (wc->opcode == IBV_WC_FETCH_ADD) {
		assert_int_equal(area->fetched, link->additions++);
	} else {
		assert_int_equal(area->echo.number, link->rounds - 1);
		assert_int_equal(area->echo.checksum,
				 checksum(&area->echo, wc->byte_len));
	}
}

static void take_message(struct link *link, const struct ibv_wc *wc)
{
	struct message *message = &memory->slots[wc->wr_id];

	assert_true(is_posted[wc->wr_id]);
	is_posted[wc->wr_id] = false;
	was_used[wc->wr_id] = true;
	if (wc->status) {
		assert_int_equal(wc->status, IBV_WC_WR_FLUSH_ERR);
	} else {
		assert_int_equal(message->number, link->received);
		assert_int_equal(message->checksum,
				 checksum(message, wc->byte_len));
		link->received++;
	}
	message->checksum = 0;
	if (srq || !wc->status)
		post_slot(wc->wr_id);
}

bool node_poll(void)
{
	struct ibv_wc wcs[4];
	int count = ibv_poll_cq(cq, ARRAY_SIZE(wcs), wcs);

	assert_in_range(count, 0, ARRAY_SIZE(wcs));
	for (const struct ibv_wc *wc = wcs; wc < wcs + count; wc++) {
		unsigned int i = 0;

		while (!links[i] || links[i]->qpn != wc->qp_num)
			assert_true(++i < NODE_LINKS);
		if (wc->wr_id == REQUEST)
			finish_round(links[i], wc);
		else
			take_message(links[i], wc);
	}
	return count;
}

void node_churn(void)
{
	struct ibv_mr *mr =
		ibv_reg_mr(pd, memory, sizeof(*memory), FULL_ACCESS);
	struct ibv_comp_channel *channel = ibv_create_comp_channel(context);

	assert_non_null(mr);
	assert_non_null(channel);
	assert_int_equal(ibv_destroy_qp(create_qp()), 0);
	assert_int_equal(ibv_destroy_comp_channel(channel), 0);
	assert_int_equal(ibv_dereg_mr(mr), 0);
}

void node_forget_receives(void)
{
	memset(was_used, false, sizeof(was_used));
}

bool node_has_used_every_receive(void)
{
	return !memchr(was_used, false, srq ? SLOTS : RECEIVES);
}
