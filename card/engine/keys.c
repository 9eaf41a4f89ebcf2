// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Revoking keys, and the work requests that change them: binding an MW, fast
 * registration, and invalidation.
 *
 * A change revokes the key, rewrites the entry and makes it valid again, under
 * the entry's lock. If it meets a copy in flight it stops there, and is run
 * again later. If its process dies, the key is left revoked.
 */

#include <mfhca/hw/extensions.h>

#include "bus.h"
#include "card/diag/explain.h"
#include "keys.h"
#include "transport.h"

#define REMOTE_ACCESS                                           \
	(MFHCA_ACCESS_REMOTE_READ | MFHCA_ACCESS_REMOTE_WRITE | \
	 MFHCA_ACCESS_ATOMIC)

#define LARGEST_PAGE_SHIFT 31

/*
 * A revocation visits the QPs that the MR names as its users. If it had more
 * users than names, the visit goes on through the card's crowd, by QP index.
 */
#define PLACES (MR_NAMES + CARD_QPS)

#define STALE "is not the latest key of its region or window"

/* The QPs whose locks the caller holds, and under which it is not copying. */
struct caller {
	const struct card_qp *requester;
	const struct card_qp *responder;
	holder_test *may_pass; /* if set, names holders not to wait for */
	bool is_firmware;
};

static bool passes(const struct card *card, const struct card_mr *mr,
		   struct card_lock *lock, struct caller caller)
{
	return caller.may_pass &&
	       caller.may_pass(card, lock->holder, mr->client);
}

static bool is_left(const struct card *card, struct card_mr *mr,
		    struct card_lock *lock, struct caller caller)
{
	return passes(card, mr, lock, caller) ||
	       lock_has_passed(lock, &mr->awaiting);
}

/* Even steps wait for a QP's send side, and odd ones for its receive side. */
static bool wait_out(struct card *card, struct card_mr *mr, struct card_qp *qp,
		     struct caller caller)
{
	if (!qp_uses_pd(card, qp, mr->pd))
		return true;
	/* Only peers go through an MW, and their data is never bounced. */
	if (mr->leaving_step % 2 == 0)
		return is_mw(mr) || qp == caller.requester ||
		       is_left(card, mr, &qp->requester.lock, caller);
	return (qp == caller.responder ||
		is_left(card, mr, &qp->responder.lock, caller)) &&
	       (is_mw(mr) || transport_of(card, qp)->place_held_data(
				     card, qp, caller.may_pass, mr->client));
}

/*
 * Takes an idle QP out of the crowd, so that each use of a crowded MR costs
 * revocations one visit at most. This is for the firmware alone: a process that
 * died with these locks would fail a stranger's QP.
 */
static void dismiss(struct card *card, struct card_qp *qp)
{
	if (qp->requester.lock.holder || qp->responder.lock.holder ||
	    !lock_try(&qp->requester.lock, holder_id(card)))
		return;
	if (lock_try(&qp->responder.lock, holder_id(card))) {
		if (!transport_of(card, qp)->holds_data(qp))
			set_remove(&card->state->crowd, qp_index(card, qp));
		lock_release(&qp->responder.lock);
	}
	lock_release(&qp->requester.lock);
}

/* The first place from @place on that has a user, or PLACES. */
static __u32 next_place(const struct card *card, __u64 users, __u32 place)
{
	if (place < MR_NAMES)
		return mr_user(users, place) ? place : PLACES;
	if (!(users & MR_CROWDED))
		return PLACES;
	return MR_NAMES + set_next(&card->state->crowd, place - MR_NAMES);
}

static bool take_step(struct card *card, struct card_mr *mr,
		      struct caller caller)
{
	const __u32 place = mr->leaving_step / 2;
	const bool in_crowd = place >= MR_NAMES;
	const __u32 index = in_crowd ? place - MR_NAMES :
				       mr_user(mr->users, place) - 1;
	struct card_qp *qp = &card->state->qps[index];

	if (!set_has(&card->state->live_qps, index))
		return true;
	if (!wait_out(card, mr, qp, caller))
		return false;
	if (caller.is_firmware && in_crowd && mr->leaving_step % 2)
		dismiss(card, qp);
	return true;
}

static void count_mw(struct card *card, struct card_binding *binding)
{
	binding->generation =
		atomic_fetch_add(&card_mr(card, binding->key)->mws, 1) >>
		MR_GENERATION_SHIFT;
	order_for_recovery(); /* the count and generation, then the flag */
	binding->counted = true;
}

static void uncount_mw(struct card *card, struct card_binding *binding)
{
	_Atomic __u64 *mws = &card_mr(card, binding->key)->mws;
	__u64 old = *mws;

	binding->counted = false;
	order_for_recovery(); /* the flag, then the count */
	while (old >> MR_GENERATION_SHIFT == binding->generation)
		if (atomic_compare_exchange_weak(mws, &old, old - 1))
			break;
}

/*
 * Each copy runs under a lock of a QP that is recorded as a user of the MR, so
 * it is enough that those locks have changed hands since the key became
 * invalid. The users stay recorded until the end, for whoever carries on should
 * this process die.
 */
static bool revoke(struct card *card, struct card_mr *mr, struct caller caller)
{
	if (mr_is_valid(mr)) {
		mr->leaving_step = 0;
		atomic_fetch_and(&mr->users, ~MR_VALID);
	}
	/*
	 * The store that invalidates the key before the loads of the crowd; a
	 * user joins the crowd, and then tests the key.
	 */
	atomic_thread_fence(memory_order_seq_cst);

	while (mr->users && mr->leaving_step < 2 * PLACES) {
		__u32 place = next_place(card, mr->users, mr->leaving_step / 2);
		bool has_user = place == mr->leaving_step / 2;

		if (has_user && !take_step(card, mr, caller))
			return false;
		mr->awaiting = false;
		order_for_recovery(); /* the wait's end, then the next step */
		mr->leaving_step = has_user ? mr->leaving_step + 1 : 2 * place;
	}
	mr->users = 0;
	if (mr->binding.counted)
		uncount_mw(card, &mr->binding);
	return true;
}

/*
 * Invalidates an entry, whose lock the firmware holds, and waits for the copies
 * that are still using it. Call again until it returns true.
 */
bool key_revoke(struct card *card, struct card_mr *mr, holder_test *may_pass)
{
	return revoke(card, mr,
		      (struct caller){ .may_pass = may_pass,
				       .is_firmware = true });
}

static COLD struct card_reply refusal(const struct card_message *message,
				      const char *flaw)
{
	because(message, "the key %#x %s", message->rkey, flaw);
	return reply(CARD_NAK, MFHCA_SYN_WINDOW_BIND);
}

static struct card_reply validate(struct card_mr *mr, __u32 key, __u64 start,
				  __u64 length)
{
	mr->key = key;
	mr->start = start;
	mr->length = length;
	atomic_store(&mr->users, MR_VALID);
	return reply(CARD_ACK, 0);
}

static bool may_bind(struct card *card, const struct card_qp *qp,
		     const struct card_request *request)
{
	const struct card_grant *grant = &request->grant;
	const struct card_use use = {
		.qp = qp,
		.pd = qp->config.pd,
		.key = grant->mr_key,
		.address = grant->address,
		.length = grant->length,
		.access = access_for_mw(grant->access),
	};
	struct card_mr *mr =
		mr_use(card, qp, use.pd, use.key, use.address, use.length);

	if (!mr || (use.access & ~mr->access)) {
		because_of_key(card, &request->message, "the lkey", &use);
		return false;
	}
	return true;
}

/* An MW of type 1 can be bound again, or unbound by a length of zero. */
static const char *flaw_in_bind(const struct card_mr *mw,
				const struct card_grant *grant)
{
	if (mw->kind != (grant->type_2 ? CARD_MW_TYPE_2 : CARD_MW_TYPE_1))
		return "names no window of the type that the request is for";
	if (!grant->type_2)
		return grant->zero_based ?
			       "names a window of type 1, which cannot be zero-based" :
			       NULL;
	if (mr_is_valid(mw))
		return "names a window of type 2 that is still bound; invalidate it first";
	return grant->length ?
		       NULL :
		       "names a window of type 2, which cannot be bound to 0 bytes";
}

static struct card_reply bind(struct card *card, const struct card_qp *qp,
			      struct card_mr *mw,
			      const struct card_request *request)
{
	const struct card_grant *grant = &request->grant;
	const char *flaw = flaw_in_bind(mw, grant);

	if (flaw)
		return refusal(&request->message, flaw);
	if (grant->length && !may_bind(card, qp, request))
		return reply(CARD_NAK, MFHCA_SYN_WINDOW_BIND);
	if (!revoke(card, mw, (struct caller){ .requester = qp }))
		return reply(CARD_BUSY, 0);
	if (!grant->length)
		return reply(CARD_ACK, 0);

	mw->binding = (struct card_binding){
		.address = grant->address,
		.key = grant->mr_key,
		.qpn = qp->config.number,
		/* A bind has no room for the rights to flush. */
		.access = (grant->access & REMOTE_ACCESS) |
			  (card_mr(card, grant->mr_key)->access &
			   MFHCA_FLUSH_ACCESS),
	};
	count_mw(card, &mw->binding);
	return validate(mw, request->message.rkey,
			grant->zero_based ? 0 : grant->address, grant->length);
}

static bool copy_page_list(struct card *card, const struct card_mr *mr,
			   __u64 list, __u32 count)
{
	for (__u64 at = 0; at < count * sizeof(__be64); at += sizeof(__be64)) {
		const __be64 *from =
			bus_readable(card, list + at, sizeof(*from));
		__be64 *to = NULL;
		__u64 bus;

		if (icm_translate(card, mr->pages.mtt + at, sizeof(*to), &bus))
			to = bus_writable(card, bus, sizeof(*to));
		if (!from || !to)
			return false;
		*to = *from;
	}
	return true;
}

static struct card_reply fast_register(struct card *card,
				       const struct card_qp *qp,
				       struct card_mr *mr,
				       const struct card_request *request)
{
	const struct card_grant *grant = &request->grant;
	__u64 last = grant->address + grant->length - 1;
	__u32 shift = grant->page_shift;
	__u64 count;

	if (!qp->config.may_register || mr->kind != CARD_FAST_MR)
		return refusal(
			&request->message,
			"needs a region from ib_alloc_mr() and a kernel's QP");
	if (mr_is_valid(mr))
		return refusal(
			&request->message,
			"names a region that is still valid; invalidate it first");
	if (shift < MFHCA_PAGE_SHIFT || shift > LARGEST_PAGE_SHIFT ||
	    grant->page_list % sizeof(__be64) ||
	    (grant->length && last < grant->address))
		return refusal(
			&request->message,
			"comes with a bad page size, page list or range");
	count = grant->length ?
			(last >> shift) - (grant->address >> shift) + 1 :
			0;
	if (count > mr->pages.count) {
		because(&request->message,
			"the key %#x names a region of %u pages, not %llu",
			request->message.rkey, mr->pages.count, count);
		return reply(CARD_NAK, MFHCA_SYN_WINDOW_BIND);
	}
	if (!revoke(card, mr, (struct caller){ .requester = qp }))
		return reply(CARD_BUSY, 0);
	if (!copy_page_list(card, mr, grant->page_list, count)) {
		because(&request->message,
			"the page list at %#llx cannot be read",
			grant->page_list);
		return reply(CARD_NAK, MFHCA_SYN_LOCAL_PROTECTION);
	}

	mr->access = grant->access;
	mr->pages.shift = shift;
	mr->pages.contiguous = false;
	return validate(mr, request->message.rkey, grant->address,
			grant->length);
}

/* A key that is already free succeeds, which lets this be run again. */
static struct card_reply invalidate(struct card *card, struct card_mr *mr,
				    const struct card_message *message,
				    struct caller caller)
{
	if (mr->kind != CARD_FAST_MR && mr->kind != CARD_MW_TYPE_2)
		return refusal(
			message,
			"cannot be invalidated, as it names neither a window of type 2 nor a fast registration");
	if (mr_is_valid(mr) && mr->key != message->rkey)
		return refusal(message, STALE);
	return reply(revoke(card, mr, caller) ? CARD_ACK : CARD_BUSY, 0);
}

static bool is_named(const struct card_mr *mr, __u32 pd, __u32 key)
{
	return mr->live && mr->pd == pd &&
	       !((mr->key ^ key) >> CARD_KEY_TAG_BITS);
}

/* On CARD_ACK the entry is locked. No stranger gets as far as the lock. */
static struct card_reply lock_entry(struct card *card, struct card_mr *mr,
				    __u32 pd,
				    const struct card_message *message)
{
	if (is_named(mr, pd, message->rkey)) {
		if (!lock_try(&mr->lock, holder_id(card)))
			return reply(CARD_BUSY, 0);
		if (is_named(mr, pd, message->rkey))
			return reply(CARD_ACK, 0);
		lock_release(&mr->lock);
	}
	return refusal(message, "names no region or window in the QP's PD");
}

/* Runs a bind, fast registration or invalidation. The requester is locked. */
struct card_reply key_execute(struct card *card, struct card_qp *qp,
			      const struct card_request *request)
{
	struct card_mr *mr = card_mr(card, request->message.rkey);
	struct card_reply result =
		lock_entry(card, mr, qp->config.pd, &request->message);

	if (result.answer != CARD_ACK)
		return result;
	if (request->message.opcode == MFHCA_WQE_BIND)
		result = bind(card, qp, mr, request);
	else if (request->message.opcode == MFHCA_WQE_FAST_REGISTER)
		result = fast_register(card, qp, mr, request);
	else
		result = invalidate(card, mr, &request->message,
				    (struct caller){ .requester = qp });
	lock_release(&mr->lock);
	return result;
}

/* For a SEND that has arrived, under the responder's lock. */
struct card_reply key_invalidate_for_peer(struct card *card, struct card_qp *qp,
					  const struct card_message *message,
					  const struct card_qp *held)
{
	struct card_mr *mr = card_mr(card, message->rkey);
	struct card_reply result =
		lock_entry(card, mr, responder_pd(card, qp), message);

	if (result.answer != CARD_ACK)
		return result;
	if (mr->key != message->rkey)
		result = refusal(message, STALE);
	else if (!mr->remote_invalidation)
		result = refusal(message, "cannot be invalidated by a peer");
	else if (is_mw(mr) && mr->binding.qpn != qp->config.number)
		result = refusal(
			message,
			"names a window that is not bound to the responder");
	else
		result = invalidate(card, mr, message,
				    (struct caller){ .requester = held,
						     .responder = qp });
	lock_release(&mr->lock);
	return result;
}
