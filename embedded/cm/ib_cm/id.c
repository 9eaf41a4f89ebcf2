// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <linux/slab.h>
#include <sys/random.h>
#include <time.h>

#include "id.h"

#define BUCKETS	 1024
#define PSN_MASK 0xffffff
/* A peer can make these faster than they end. */
#define MOST_ORPHANS 16384

static LIST_HEAD(bucket, ib_cm_id) by_local_id[BUCKETS], by_request[BUCKETS],
	by_remote_qp[BUCKETS];
static u32 last_local_id;
static unsigned int orphans;

/* LIST_REMOVE() for an id that may be in no such list. */
#define UNLIST(id, member)                       \
	do {                                     \
		if ((id)->member.le_prev)        \
			LIST_REMOVE(id, member); \
		(id)->member.le_prev = NULL;     \
	} while (0)

static u32 random_word(void)
{
	u32 word;

	return getrandom(&word, sizeof(word), GRND_NONBLOCK) < 0 ? time(NULL) :
								   word;
}

/* A peer must not take a new fabric's requests for repeats of an old one's. */
void cm_ids_start(void)
{
	last_local_id = random_word();
}

void cm_ids_stop(void)
{
	for (int i = 0; i < BUCKETS; i++) {
		struct ib_cm_id *id, *next;

		for (id = LIST_FIRST(&by_local_id[i]); id; id = next) {
			next = LIST_NEXT(id, by_local_id);
			WARN_ON(id->handler);
			cm_id_free(id);
		}
	}
}

static struct ib_cm_id *with_local_id(u32 local_id)
{
	struct ib_cm_id *id;

	LIST_FOREACH(id, &by_local_id[local_id % BUCKETS], by_local_id)
		if (id->local_id == local_id)
			break;
	return id;
}

struct ib_cm_id *cm_id_create(const struct mad_address *peer,
			      enum ib_qp_type qp_type)
{
	struct ib_cm_id *id = kzalloc(sizeof(*id), GFP_KERNEL);

	if (!id)
		return NULL;
	/* In a message, zero stands for an ID that the sender does not know. */
	do
		id->local_id = ++last_local_id;
	while (!id->local_id || with_local_id(id->local_id));
	id->last.to = *peer;
	id->qp_type = qp_type;
	id->rq_psn = random_word() & PSN_MASK;
	LIST_INSERT_HEAD(&by_local_id[id->local_id % BUCKETS], id, by_local_id);
	return id;
}

void cm_id_release_remote_qp(struct ib_cm_id *id)
{
	UNLIST(id, by_remote_qp);
}

void cm_id_free(struct ib_cm_id *id)
{
	mad_request_cancel(&id->last);
	timer_cancel(&id->timewait);
	LIST_REMOVE(id, by_local_id);
	UNLIST(id, by_request);
	cm_id_release_remote_qp(id);
	orphans -= id->is_orphan;
	kfree(id);
}

void cm_id_abandon(struct ib_cm_id *id)
{
	if (id->state == CM_IDLE || orphans == MOST_ORPHANS) {
		cm_id_free(id);
		return;
	}
	id->is_orphan = true;
	orphans++;
}

void cm_id_notify(struct ib_cm_id *id, const struct ib_cm_event *event)
{
	if (id->handler)
		id->handler(id->context, event);
	else if (id->state == CM_IDLE)
		cm_id_free(id);
}

static void timewait_over(struct timer *timer)
{
	struct ib_cm_id *id = container_of(timer, struct ib_cm_id, timewait);

	id->state = CM_IDLE;
	cm_id_notify(id, &(struct ib_cm_event){ .type = IB_CM_TIMEWAIT_EXIT });
}

void cm_id_enter(struct ib_cm_id *id, enum cm_state state)
{
	id->state = state;
	id->sends_mra = false;
	mad_request_cancel(&id->last);
	/* As on Linux, a program may connect its QP again without waiting. */
	if (state == CM_IDLE || state == CM_TIMEWAIT)
		cm_id_release_remote_qp(id);
	/* The QP's last packets take this long to leave the network. */
	if (state == CM_TIMEWAIT)
		timer_set(&id->timewait, cm_milliseconds(id->ack_timeout),
			  timewait_over);
}

static bool has_peer_at(const struct ib_cm_id *id,
			const struct mad_address *from)
{
	const struct mad_address *peer = &id->last.to;

	if (peer->device != from->device ||
	    peer->ah.port_num != from->ah.port_num)
		return false;
	return peer->ah.type == RDMA_AH_ATTR_TYPE_ROCE ?
		       same_gid(&peer->ah.grh.dgid, &from->ah.grh.dgid) :
		       peer->ah.ib.dlid == from->ah.ib.dlid;
}

struct ib_cm_id *cm_id_find(const struct mad_address *from, u32 local_id)
{
	struct ib_cm_id *id = with_local_id(local_id);

	return id && has_peer_at(id, from) ? id : NULL;
}

struct ib_cm_id *cm_id_find_request(const struct mad_address *from,
				    u32 remote_id, bool sidr)
{
	struct ib_cm_id *id;

	LIST_FOREACH(id, &by_request[remote_id % BUCKETS], by_request)
		if (id->remote_id == remote_id &&
		    (id->qp_type == IB_QPT_UD) == sidr && has_peer_at(id, from))
			break;
	return id;
}

void *cm_id_find_sender(const struct mad_receive *received, u32 remote_id)
{
	const struct ib_cm_id *id = with_local_id(remote_id);
	const struct rdma_ah_attr *from = &received->from.ah;
	const struct ib_gid_attr *own;

	if (!id || !id->handler ||
	    (id->state != CM_REQ_SENT && id->state != CM_SIDR_REQ_SENT) ||
	    memcmp(&id->last.mad, received->mad, sizeof(id->last.mad)) != 0)
		return NULL;
	/* A peer on the wire could send our own request back. */
	own = id->last.to.ah.grh.sgid_attr;
	if (from->type == RDMA_AH_ATTR_TYPE_ROCE &&
	    !(own && same_gid(&from->grh.dgid, &own->gid)))
		return NULL;
	return id->context;
}

const struct ib_cm_id *ib_cm_other_end(const struct ib_cm_id *id)
{
	const struct ib_cm_id *other;

	if (id->remote_id)
		other = with_local_id(id->remote_id);
	else
		LIST_FOREACH(other, &by_request[id->local_id % BUCKETS],
			     by_request)
			if (other->remote_id == id->local_id)
				break;
	return other && other->tid == id->tid ? other : NULL;
}

void *ib_cm_other_context(const struct ib_cm_id *id, ib_cm_handler *handler)
{
	const struct ib_cm_id *other = ib_cm_other_end(id);

	if (!other || other->handler != (handler ?: id->handler))
		return NULL;
	return other->context;
}

void cm_id_add_request(struct ib_cm_id *id, u32 remote_id)
{
	id->remote_id = remote_id;
	LIST_INSERT_HEAD(&by_request[remote_id % BUCKETS], id, by_request);
}

struct ib_cm_id *cm_id_claim_remote_qp(struct ib_cm_id *id, u64 guid, u32 qpn)
{
	struct bucket *bucket = &by_remote_qp[qpn % BUCKETS];
	struct ib_cm_id *other;

	LIST_FOREACH(other, bucket, by_remote_qp)
		if (other->remote_guid == guid && other->remote_qpn == qpn &&
		    has_peer_at(other, &id->last.to))
			return other;
	id->remote_guid = guid;
	id->remote_qpn = qpn;
	LIST_INSERT_HEAD(bucket, id, by_remote_qp);
	return NULL;
}
