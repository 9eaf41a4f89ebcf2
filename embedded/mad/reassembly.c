// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <linux/slab.h>
#include <stdlib.h>

#include "reassembly.h"
#include "rmpp.h"

#define WINDOW 64
/* For all segments to come, and then to answer one whose ACK was lost. */
#define PATIENCE_MS 40000
#define LINGER_MS   10000

struct reassembly {
	LIST_ENTRY(reassembly) link;
	struct mad_address peer;
	struct ib_mad first;
	u32 received, window; /* the last segment of each */
	void *message; /* with room for the window; NULL once it is complete */
	struct timer timer;
};

bool is_same_peer(const struct mad_address *a, const struct mad_address *b)
{
	if ((a->ah.ah_flags ^ b->ah.ah_flags) & IB_AH_GRH)
		return false;
	if (a->ah.ah_flags & IB_AH_GRH)
		return !memcmp(&a->ah.grh.dgid, &b->ah.grh.dgid,
			       sizeof(a->ah.grh.dgid));
	return a->ah.ib.dlid == b->ah.ib.dlid;
}

static void destroy(struct reassembly *reassembly)
{
	timer_cancel(&reassembly->timer);
	LIST_REMOVE(reassembly, link);
	free(reassembly->message);
	kfree(reassembly);
}

void reassemblies_clear(struct reassemblies *all)
{
	for (struct reassembly *each = LIST_FIRST(all), *next; each;
	     each = next) {
		next = LIST_NEXT(each, link);
		destroy(each);
	}
}

static void expire(struct timer *timer)
{
	struct reassembly *reassembly =
		container_of(timer, struct reassembly, timer);

	if (reassembly->message)
		rmpp_refuse(&reassembly->peer, &reassembly->first,
			    RMPP_TOOK_TOO_LONG);
	destroy(reassembly);
}

static struct reassembly *find(const struct reassemblies *all,
			       const struct mad_receive *received)
{
	const struct ib_mad_hdr *header = &received->mad->mad_hdr;
	struct reassembly *each;

	LIST_FOREACH(each, all, link) {
		const struct ib_mad_hdr *first = &each->first.mad_hdr;

		if (first->tid == header->tid &&
		    first->mgmt_class == header->mgmt_class &&
		    first->class_version == header->class_version &&
		    first->method == header->method &&
		    each->peer.qpn == received->from.qpn &&
		    is_same_peer(&each->peer, &received->from))
			break;
	}
	return each;
}

static struct reassembly *start(struct reassemblies *all,
				const struct mad_receive *received)
{
	struct reassembly *reassembly =
		kmalloc(sizeof(*reassembly), GFP_KERNEL);
	struct ib_mad *message = malloc(sizeof(*message));

	if (!reassembly || !message) {
		kfree(reassembly);
		free(message);
		return NULL;
	}
	*message = *received->mad;
	*reassembly = (struct reassembly){ .peer = received->from,
					   .first = *message,
					   .window = 1,
					   .message = message };
	LIST_INSERT_HEAD(all, reassembly, link);
	timer_set(&reassembly->timer, PATIENCE_MS, expire);
	return reassembly;
}

static size_t size_up_to(const struct reassembly *reassembly, u32 segment)
{
	size_t offset = class_data_offset(reassembly->first.mad_hdr.mgmt_class);

	return offset + segment * (sizeof(struct ib_mad) - offset);
}

static void acknowledge(const struct reassembly *reassembly)
{
	rmpp_acknowledge(&reassembly->peer, &reassembly->first,
			 reassembly->received, reassembly->window);
}

static void open_window(struct reassembly *reassembly)
{
	const u32 window = reassembly->window + WINDOW;
	void *grown = NULL;

	if (size_up_to(reassembly, reassembly->received) < RMPP_LONGEST)
		grown = realloc(reassembly->message,
				size_up_to(reassembly, window));
	if (!grown) {
		rmpp_refuse(&reassembly->peer, &reassembly->first,
			    RMPP_OUT_OF_RESOURCES);
		destroy(reassembly);
		return;
	}
	reassembly->message = grown;
	reassembly->window = window;
	acknowledge(reassembly);
}

/* @length is the last segment's. Like Linux, we take a wrong one for a full. */
static struct ib_mad *finish(struct reassembly *reassembly, u32 length,
			     size_t *size)
{
	const size_t padding = length < RMPP_PAYLOAD ? RMPP_PAYLOAD - length :
						       0;
	struct ib_mad *message = reassembly->message;

	*size = size_up_to(reassembly, reassembly->received) - padding;
	reassembly->message = NULL;
	timer_set(&reassembly->timer, LINGER_MS, expire);
	acknowledge(reassembly);
	return message;
}

struct ib_mad *reassembly_add(struct reassemblies *all,
			      const struct mad_receive *received, size_t *size)
{
	const struct rmpp_header header = rmpp_of(received->mad);
	const u32 segment = be32_to_cpu(header.segment);
	struct reassembly *reassembly = find(all, received);
	size_t offset;

	if (!reassembly && segment == 1)
		reassembly = start(all, received);
	if (!reassembly)
		return NULL;
	/* After a gap or a repeat, the sender learns where to go on from. */
	if (!reassembly->message || segment != reassembly->received + 1) {
		acknowledge(reassembly);
		return NULL;
	}
	offset = size_up_to(reassembly, 0);
	memcpy(reassembly->message +
		       size_up_to(reassembly, reassembly->received++),
	       (const u8 *)received->mad + offset,
	       sizeof(struct ib_mad) - offset);
	if (header.flags & RMPP_LAST)
		return finish(reassembly, be32_to_cpu(header.length_or_window),
			      size);
	if (segment == reassembly->window)
		open_window(reassembly);
	return NULL;
}
