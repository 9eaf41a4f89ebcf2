// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <fnmatch.h>
#include <stdio.h>
#include <sys/mman.h>

#include "card/engine/bus.h"
#include "card/engine/send_queue.h"
#include "card/link/route.h"
#include "card/link/switch.h"
#include "card/link/transport.h"
#include "rig.h"

#define BUS_BASE    0x100000
#define MEMORY_SIZE (1 << 20)
#define STATE_SIZE \
	(sizeof(struct card_switch_state) + 2 * sizeof(struct card_state))
#define ALL_RIGHTS (2 * MFHCA_ACCESS_BIND - 1)

struct side a, b;
unsigned int transfers;

static char memory[MEMORY_SIZE] __attribute__((aligned(PAGE)));
static size_t memory_used;
static struct card_switch sw;
static char reports[1000];
static char said[2 * CARD_LINE_SIZE];

void *rig_alloc(size_t size)
{
	void *start = memory + memory_used;

	memory_used += size + -size % PAGE;
	assert_true(memory_used <= sizeof(memory));
	return memset(start, 0, size);
}

__u64 bus(const void *pointer)
{
	return BUS_BASE + ((const char *)pointer - memory);
}

void *at_bus(__u64 address)
{
	return memory + (address - BUS_BASE);
}

void *rig_icm(struct side *side)
{
	void *page = rig_alloc(PAGE);

	side->card->state->icm[0] = bus(page) + 1;
	return page;
}

struct card_ring rig_ring(const struct card_ring *like, unsigned int log_size,
			  unsigned int log_stride)
{
	return (struct card_ring){
		.mr = CARD_NO_MR,
		.log_size = log_size,
		.log_stride = log_stride,
		.db_record = like ? like->db_record : 0,
		.pages.bus = bus(rig_alloc(1U << (log_size + log_stride))),
		.pages.contiguous = true,
	};
}

static void report(struct card_host *host, const char *message)
{
	size_t used = strlen(reports);

	snprintf(reports + used, sizeof(reports) - used, "%s\n", message);
}

static void say(struct card_host *host, __u32 client, const char *line)
{
	size_t used = strlen(said);

	snprintf(said + used, sizeof(said) - used, "%s\n", line);
}

static void wake(struct card_host *host)
{
}

static char *find_far(const struct card_span *span, __u32 length)
{
	return span->cpu ?:
			   dma_mapping_find(&span->host->shared, span->bus - FAR,
					    length);
}

static enum card_fault transfer(struct card_host *host,
				const struct card_move *moves,
				unsigned int count)
{
	transfers++;
	for (; count--; moves++) {
		char *from = find_far(&moves->from, moves->length);
		char *to = find_far(&moves->to, moves->length);

		if (!from || !to)
			return from ? CARD_TARGET_FAULT : CARD_SOURCE_FAULT;
		memcpy(to, from, moves->length);
	}
	return CARD_NO_FAULT;
}

static struct card_host host = {
	.id = 1,
	.transfer = transfer,
	.wake = wake,
	.report = report,
	.log = say,
};

/* Each port's LID is the number of its cable. */
static void plug_in(struct card *card)
{
	for (unsigned int i = 0; i < CARD_PORTS; i++) {
		struct card_port *port = &card->state->ports[i];

		port->switch_port = 1 + card->index * CARD_PORTS + i;
		port->lid = port->switch_port;
		port->state = MFHCA_PORT_ACTIVE;
		port->pkeys[0] = 0xffff;
		sw.state->ports[port->switch_port].state = MFHCA_PORT_ACTIVE;
		switch_set_route(sw.state, port->lid, port->switch_port);
	}
}

static void add_region(struct side *side)
{
	struct card_mr *mr;

	side->key = 2 << side->card->chip->key_shift;
	mr = card_mr(side->card, side->key);
	mr->key = side->key;
	mr->pd = PD;
	mr->access = ALL_RIGHTS;
	mr->length = ~0ULL;
	mr->pages.contiguous = true;
	mr->live = true;
	mr->users = MR_VALID;
}

static void add_queues(struct side *side, unsigned int index)
{
	side->qp = card_qp(side->card, QPN + index);
	side->cq = card_cq(side->card, CQN + index);
	side->data = rig_alloc(4 * PAGE);
	side->cq->number = CQN + index;
	side->cq->uar = UAR;
	side->cq->ring = rig_ring(NULL, LOG_CQES, 5);
	side->cq->live = true;
	side->qp->config = (struct card_qp_config){
		.number = QPN + index,
		.remote_qpn = QPN + index,
		.pd = PD,
		.uar = UAR,
		.send_cq = CQN + index,
		.receive_cq = CQN + index,
		.log_mtu = 11,
		.log_max_message = 30,
		.may_request = ALL_RIGHTS,
		.may_serve = ALL_RIGHTS,
		.ack_timeout = 1,
		.rnr_retries = 7,
		.max_rd_atomic = CARD_MOST_READS,
		.max_dest_rd_atomic = CARD_MOST_READS,
		.path = { .dlid = 1 + !side->card->index * CARD_PORTS,
			  .port = 1 },
		.sq = rig_ring(NULL, LOG_WQES, LOG_STRIDE),
		.rq = rig_ring(NULL, LOG_WQES, LOG_STRIDE),
	};
	side->qp->state = MFHCA_QP_RTS;
	set_add(&side->card->state->live_qps, QPN + index);
}

struct side rig_add_qp(const struct side *first, unsigned int index)
{
	struct side side = { .card = first->card, .key = first->key };

	add_queues(&side, index);
	return side;
}

static void open_side(struct side *side, const struct card_chip *chip)
{
	struct card *card = &sw.cards[sw.count];

	*card = (struct card){
		.state = &sw.state->cards[sw.count],
		.host = &host,
		.chip = chip,
		.sw = &sw,
		.index = sw.count,
		.strict = true,
	};
	sw.count++;
	card->state->qp_mask = 0xff;
	card->state->cq_mask = 0xff;
	card->state->srq_mask = 0xff;
	card->state->mr_mask = 0xff;
	*side = (struct side){ .card = card };
	plug_in(card);
	add_region(side);
	add_queues(side, 0);
}

void rig_open(const struct card_chip *chip_a, const struct card_chip *chip_b)
{
	if (sw.state)
		rig_close(NULL);
	sw.state = mmap(NULL, STATE_SIZE, PROT_READ | PROT_WRITE,
			MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	assert_true(sw.state != MAP_FAILED);
	sw.transports[0] = &link_transport;
	sw.state->ports_per_card = CARD_PORTS;
	host.shared = (struct card_dma_mapping){ BUS_BASE, sizeof(memory),
						 (unsigned long)memory };
	memory_used = 0;
	transfers = 0;
	reports[0] = 0;
	open_side(&a, chip_a);
	open_side(&b, chip_b);
	route_forget_all(&sw);
}

int rig_close(void **state)
{
	munmap(sw.state, STATE_SIZE);
	sw = (struct card_switch){};
	assert_string_equal(reports, "");
	return 0;
}

void rig_use_datagrams(void)
{
	a.qp->config.transport = MFHCA_UD;
	b.qp->config.transport = MFHCA_UD;
}

struct mfhca_av rig_av(void)
{
	struct mfhca_av av = {};

	MFHCA_SET(&av, MFHCA_AV_PORT, 1);
	MFHCA_SET(&av, MFHCA_AV_PD, PD);
	MFHCA_SET(&av, MFHCA_AV_DLID, a.qp->config.path.dlid);
	return av;
}

struct mfhca_data_seg data_seg(__u32 key, __u64 address, __u32 length)
{
	return (struct mfhca_data_seg){ mfhca_to_be32(length),
					mfhca_to_be32(key),
					mfhca_to_be64(address) };
}

void ring(struct side *side, unsigned int offset, __u32 first, __u32 second)
{
	card_doorbell(side->card, UAR, offset, (__u64)first << 32 | second);
}

void retry(struct side *side)
{
	assert_true(side->qp->requester.deadline);
	side->qp->requester.deadline = 0;
	assert_true(send_queue_run(side->card, side->qp));
}

void expect_violation(const char *words)
{
	if (!strstr(reports, words) || strchr(reports, '\n')[1])
		fail_msg("expected one report with \"%s\", not \"%s\"", words,
			 reports);
	reports[0] = 0;
}

void rig_listen(void)
{
	client_of(a.card, 0)->debug_flags = CARD_EXPLAIN;
	said[0] = 0;
}

void expect_said(const char *pattern)
{
	if (fnmatch(pattern, said, 0))
		fail_msg("expected \"%s\", not \"%s\"", pattern, said);
	said[0] = 0;
}

bool take_event(_Atomic __u32 *events, enum mfhca_event_type type)
{
	return atomic_fetch_and(events, ~(1U << type)) >> type & 1;
}
