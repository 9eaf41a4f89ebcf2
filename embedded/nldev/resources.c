// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * The objects of the resource registry, and rdma_cm's ids. Each is listed under
 * the number that all our other outputs give it. The fabric's user is its
 * administrator too, and so is shown the keys.
 */
#include <stdlib.h>

#include "internal.h"

#include "cm/ucma/ucma.h"
#include "embedded.h"
#include "protocol.h"
#include "restrack.h"

/* How the kernel's own CQs are polled: by a thread that is bound to no CPU. */
#define POLL_UNBOUND_WORKQUEUE 2
/* An SRQ's message must fit into the page that readers have for it. */
#define MOST_QP_RANGES 180

struct kind {
	const char *name;
	enum restrack_type type; /* or RESTRACK_NONE for rdma_cm's ids */
	u16 table, entry, number; /* its attributes */
	bool has_port;
	int (*describe)(struct call *call, const struct restrack_entry *entry);
};

/* A walk through the objects of one kind. */
struct listing {
	struct call *call;
	const struct kind *kind;
	size_t table, entry; /* the nests that are open */
	int err;
};

/* A pid of another namespace would name a stranger. */
static void put_pid(struct call *call, u32 client)
{
	const struct bus_identity *identity =
		&call->socket->bus->processes[client % BUS_SPACES].identity;
	const pid_t pid = READ_ONCE(identity->pid);

	if (pid && identity->pid_namespace == call->socket->pid_namespace)
		put_u32(call, ATTR(RES_PID), pid);
}

static void put_owner(struct call *call, const struct restrack_entry *entry)
{
	if (entry->kernel_name)
		put_string(call, ATTR(RES_KERN_NAME), entry->kernel_name);
	else
		put_pid(call, entry->owner.client);
}

static void put_context(struct call *call, const struct restrack_entry *entry)
{
	if (entry->context)
		put_u32(call, ATTR(RES_CTXN), restrack_number(entry->context));
}

static int describe_context(struct call *call,
			    const struct restrack_entry *entry)
{
	put_owner(call, entry);
	return 0;
}

static int describe_pd(struct call *call, const struct restrack_entry *entry)
{
	struct ib_pd *pd = entry->object;

	put_u32(call, ATTR(RES_LOCAL_DMA_LKEY), pd->local_dma_lkey);
	put_u64(call, ATTR(RES_USECNT), atomic_read(&pd->usecnt));
	put_context(call, entry);
	put_owner(call, entry);
	return 0;
}

static int describe_mr(struct call *call, const struct restrack_entry *entry)
{
	const struct ib_mr *mr = entry->object;

	put_u32(call, ATTR(RES_RKEY), mr->rkey);
	put_u32(call, ATTR(RES_LKEY), mr->lkey);
	put_u64(call, ATTR(RES_MRLEN), mr->length);
	put_u32(call, ATTR(RES_PDN), embedded_pdn(mr->pd));
	put_owner(call, entry);
	return 0;
}

static int describe_cq(struct call *call, const struct restrack_entry *entry)
{
	struct ib_cq *cq = entry->object;

	put_u32(call, ATTR(RES_CQE), READ_ONCE(cq->cqe));
	put_u64(call, ATTR(RES_USECNT), atomic_read(&cq->usecnt));
	if (entry->kernel_name)
		put_u8(call, ATTR(RES_POLL_CTX), POLL_UNBOUND_WORKQUEUE);
	put_u8(call, ATTR(DEV_DIM), false);
	put_context(call, entry);
	put_owner(call, entry);
	return 0;
}

static int describe_qp(struct call *call, const struct restrack_entry *entry)
{
	struct ib_qp *qp = entry->object;
	const enum ib_qp_type type = qp->qp_type;
	const bool has_peer = type == IB_QPT_RC || type == IB_QPT_UC;
	struct ib_qp_init_attr init = {};
	struct ib_qp_attr attr = {};
	int err = qp->device->ops.query_qp(qp, &attr, 0, &init);

	if (err)
		return err;
	if (qp->port)
		put_u32(call, ATTR(PORT_INDEX), qp->port);
	if (!entry->kernel_name)
		put_u32(call, ATTR(RES_PDN), embedded_pdn(qp->pd));
	put_owner(call, entry);
	if (has_peer) {
		put_u32(call, ATTR(RES_RQPN), attr.dest_qp_num);
		put_u32(call, ATTR(RES_RQ_PSN), attr.rq_psn);
	}
	put_u32(call, ATTR(RES_SQ_PSN), attr.sq_psn);
	if (has_peer || type == IB_QPT_XRC_INI || type == IB_QPT_XRC_TGT)
		put_u8(call, ATTR(RES_PATH_MIG_STATE), attr.path_mig_state);
	put_u8(call, ATTR(RES_TYPE), type);
	put_u8(call, ATTR(RES_STATE), attr.qp_state);
	return 0;
}

/* The QPs of one SRQ. */
struct qp_numbers {
	const struct ib_srq *srq;
	u32 *numbers;
	size_t count, room;
};

static void note_qp(const struct restrack_entry *entry, void *cookie)
{
	const struct ib_qp *qp = entry->object;
	struct qp_numbers *qps = cookie;

	if (qp->srq == qps->srq && qps->count < qps->room)
		qps->numbers[qps->count++] = qp->qp_num;
}

static int compare_numbers(const void *a, const void *b)
{
	const u32 first = *(const u32 *)a, second = *(const u32 *)b;

	return (first > second) - (first < second);
}

static void put_ranges(struct call *call, const u32 *numbers, size_t count)
{
	const size_t table = begin_nest(call, ATTR(RES_QP) | NLA_F_NESTED);

	for (size_t i = 0, ranges = 0; i < count && ranges < MOST_QP_RANGES;
	     i++, ranges++) {
		const size_t entry =
			begin_nest(call, ATTR(RES_QP_ENTRY) | NLA_F_NESTED);
		const u32 first = numbers[i];

		while (i + 1 < count && numbers[i + 1] == numbers[i] + 1)
			i++;
		if (numbers[i] == first) {
			put_u32(call, ATTR(RES_LQPN), first);
		} else {
			put_u32(call, ATTR(MIN_RANGE), first);
			put_u32(call, ATTR(MAX_RANGE), numbers[i]);
		}
		end_nest(call, entry);
	}
	end_nest(call, table);
}

static int describe_srq(struct call *call, const struct restrack_entry *entry)
{
	struct ib_srq *srq = entry->object;
	struct qp_numbers qps = { srq, .room = atomic_read(&srq->usecnt) };

	qps.numbers = calloc(qps.room + 1, sizeof(*qps.numbers));
	if (!qps.numbers)
		return -ENOMEM;
	restrack_for_each(call->device, RESTRACK_QP, note_qp, &qps);
	qsort(qps.numbers, qps.count, sizeof(*qps.numbers), compare_numbers);
	put_u8(call, ATTR(RES_TYPE), srq->srq_type);
	put_u32(call, ATTR(RES_PDN), embedded_pdn(srq->pd));
	if (srq->srq_type == IB_SRQT_XRC)
		put_u32(call, ATTR(RES_CQN), embedded_cqn(srq->ext.cq));
	put_ranges(call, qps.numbers, qps.count);
	put_owner(call, entry);
	free(qps.numbers);
	return 0;
}

/* Starts an object's message, unless the request is for others. */
static bool begin_object(struct listing *listing, u32 number, u32 port)
{
	const struct kind *kind = listing->kind;
	struct call *call = listing->call;
	const bool is_on_port = !kind->has_port || !call->port ||
				call->port == port;

	if (call->is_dump) {
		if (listing->err || !is_on_port)
			return false;
		begin_answer(call);
		listing->table = begin_nest(call, kind->table);
		listing->entry = begin_nest(call, kind->entry);
	} else {
		if (number != get_u32(call, kind->number) || !listing->err)
			return false;
		listing->err = is_on_port ? 0 : -EAGAIN;
		if (listing->err)
			return false;
		begin_answer(call);
	}
	put_u32(call, kind->number, number);
	return true;
}

static void end_object(const struct listing *listing)
{
	if (!listing->call->is_dump)
		return;
	end_nest(listing->call, listing->entry);
	end_nest(listing->call, listing->table);
}

static void list_entry(const struct restrack_entry *entry, void *cookie)
{
	struct listing *listing = cookie;
	const struct ib_qp *qp = entry->type == RESTRACK_QP ? entry->object :
							      NULL;

	if (!begin_object(listing, restrack_number(entry), qp ? qp->port : 0))
		return;
	if (listing->kind->describe)
		listing->err = listing->kind->describe(listing->call, entry);
	end_object(listing);
}

/* As in Linux, a listener on the wildcard address is on every device. */
static bool is_on_device(const struct ucma_id_view *id,
			 const struct ib_device *device)
{
	return id->device ? id->device == device : id->state == UCMA_ID_LISTEN;
}

static void put_address(struct call *call, u16 type,
			const struct sockaddr_storage *address)
{
	if (address->ss_family)
		put_attribute(call, type, address, sizeof(*address));
}

static void list_id(const struct ucma_id_view *id, void *cookie)
{
	struct listing *listing = cookie;
	struct call *call = listing->call;

	if (!is_on_device(id, call->device) ||
	    !begin_object(listing, id->number, id->port))
		return;
	if (id->port)
		put_u32(call, ATTR(PORT_INDEX), id->port);
	if (id->qpn) {
		put_u32(call, ATTR(RES_LQPN), id->qpn);
		put_u8(call, ATTR(RES_TYPE), id->qp_type);
	}
	put_u32(call, ATTR(RES_PS), id->port_space);
	put_u8(call, ATTR(RES_STATE), id->state);
	put_address(call, ATTR(RES_SRC_ADDR), &id->source);
	if (id->device)
		put_address(call, ATTR(RES_DST_ADDR), &id->destination);
	put_pid(call, id->client);
	end_object(listing);
}

static int list(struct call *call, const struct kind *kind)
{
	struct listing listing = { call, kind,
				   .err = call->is_dump ? 0 : -ENOENT };

	if (find_any_port(call) ||
	    (!call->is_dump &&
	     (!call->attrs[kind->number] || kind->has_port != !!call->port)))
		return -EINVAL;
	if (kind->type == RESTRACK_NONE)
		ucma_for_each_id(list_id, &listing);
	else
		restrack_for_each(call->device, kind->type, list_entry,
				  &listing);
	return listing.err;
}

#define KIND(name, NAME, type, number, has_port, describe)                 \
	static const struct kind name##_kind = { #name,                    \
						 RESTRACK_##type,          \
						 ATTR(RES_##NAME),         \
						 ATTR(RES_##NAME##_ENTRY), \
						 ATTR(RES_##number),       \
						 has_port,                 \
						 describe };               \
                                                                           \
	int nldev_get_##name(struct call *call)                            \
	{                                                                  \
		return list(call, &name##_kind);                           \
	}

/* clang-format off */
KIND(pd, PD, PD, PDN, false, describe_pd)
KIND(cq, CQ, CQ, CQN, false, describe_cq)
KIND(qp, QP, QP, LQPN, true, describe_qp)
KIND(cm_id, CM_ID, NONE, CM_IDN, true, NULL)
KIND(mr, MR, MR, MRN, false, describe_mr)
KIND(ctx, CTX, CTX, CTXN, false, describe_context)
KIND(srq, SRQ, SRQ, SRQN, false, describe_srq)

/* These chips count nothing for an MR, so each has only its number. */
int nldev_get_mr_statistics(struct call *call)
/* clang-format on */
{
	struct kind kind = mr_kind;

	kind.describe = NULL;
	return list(call, &kind);
}

struct tally {
	const struct ib_device *device;
	u64 count;
};

static void count_entry(const struct restrack_entry *entry, void *cookie)
{
	((struct tally *)cookie)->count++;
}

static void count_id(const struct ucma_id_view *id, void *cookie)
{
	struct tally *tally = cookie;

	tally->count += is_on_device(id, tally->device);
}

static void put_count(struct call *call, const struct kind *kind)
{
	const size_t entry = begin_nest(call, ATTR(RES_SUMMARY_ENTRY));
	struct tally tally = { call->device, 0 };

	if (kind->type == RESTRACK_NONE)
		ucma_for_each_id(count_id, &tally);
	else
		restrack_for_each(call->device, kind->type, count_entry,
				  &tally);
	put_string(call, ATTR(RES_SUMMARY_ENTRY_NAME), kind->name);
	put_u64(call, ATTR(RES_SUMMARY_ENTRY_CURR), tally.count);
	end_nest(call, entry);
}

static void summarize(struct call *call)
{
	static const struct kind *const kinds[] = { &pd_kind, &cq_kind,
						    &qp_kind, &cm_id_kind,
						    &mr_kind, &ctx_kind,
						    &srq_kind };
	size_t table;

	begin_answer(call);
	table = begin_nest(call, ATTR(RES_SUMMARY));
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		put_count(call, kinds[i]);
	end_nest(call, table);
}

int nldev_get_summary(struct call *call)
{
	return for_devices(call, summarize);
}
