// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Checks what a host has received, packet by packet. Anybody may have sent it,
 * so nothing of a packet is used before its shape and its ICRC are known.
 */
#include <arpa/inet.h>
#include <stdio.h>

#include "card/diag/capture.h"
#include "card/engine/grh.h"
#include "card/link/switch.h"
#include "faults.h"
#include "icrc.h"
#include "roce.h"

#define ANNOUNCEMENT_GAP_NS (10 * NS_PER_SECOND)

/* Its QP number cannot be trusted, and is often QP1's, which has no client. */
static COLD void announce_bad_icrc(struct card_switch *sw,
				   const struct card_datagram *datagram)
{
	_Atomic __u64 *last = &sw->state->roce.announced_at;
	SCRATCH(char, line, CARD_LINE_SIZE);
	char source[INET6_ADDRSTRLEN];

	if (!sw->wire->announce ||
	    (*last && card_now() < *last + ANNOUNCEMENT_GAP_NS))
		return;
	*last = card_now();
	snprintf(
		line, CARD_LINE_SIZE,
		"a packet from %s is dropped, as its ICRC is wrong; that covers its addresses and ports, so no NAT may lie between the hosts, such as a published port or QEMU's user networking",
		inet_ntop(AF_INET6, datagram->source, source, sizeof(source)));
	sw->wire->announce(line);
}

/* Returns why the packet is to be dropped, or else ROCE_RECEIVED. */
static enum roce_counter check(struct card_switch *sw,
			       const struct card_datagram *datagram,
			       __u32 offset, struct roce_packet *packet)
{
	const __u32 size = datagram_packet_size(datagram, offset);
	char *bytes = datagram->bytes + offset;

	if (unlikely(offset % sizeof(__be32) ||
		     !packet_parse(packet, bytes, size)))
		return size && (__u8)*bytes == MFHCA_BTH_CNP ?
			       ROCE_CONGESTION_NOTICE :
			       ROCE_MALFORMED;
	if (likely(icrc_find_id(sw->wire, datagram, offset) >= 0))
		return ROCE_RECEIVED;
	announce_bad_icrc(sw, datagram);
	return ROCE_BAD_ICRC;
}

static OFF_PATH void apply_rules(struct roce_delivery *delivery,
				 struct roce_packet *packet,
				 const struct card_datagram *datagram,
				 __u32 offset)
{
	struct card_datagram alone = *datagram;

	alone.bytes += offset;
	alone.length = datagram_packet_size(datagram, offset);
	roce_deliver_by_rules(delivery, packet, &alone);
}

static void take_packets(struct roce_delivery *delivery,
			 const struct card_datagram *datagram)
{
	struct card *card = delivery->card;
	const bool has_rules = is_instrumented(card);
	struct roce_packet run = {}, packet;

	for (__u32 at = 0; at < datagram->length; at += datagram->packet_size) {
		const enum roce_counter fate =
			check(card->sw, datagram, at, &packet);

		if (unlikely(fate != ROCE_RECEIVED)) {
			roce_count(card, fate, 1);
		} else if (has_rules) {
			apply_rules(delivery, &packet, datagram, at);
		} else if (!run.count || !packet_join(&run, &packet)) {
			if (run.count)
				roce_deliver(delivery, &run, datagram);
			run = packet;
		}
	}
	if (run.count)
		roce_deliver(delivery, &run, datagram);
}

static void take_datagram(struct roce_delivery *delivery,
			  const struct card_datagram *datagram)
{
	struct card *card = delivery->card;
	const struct card_port *port = wire_port(card->sw);
	const bool is_for_group = gid_is_multicast(datagram->destination);
	const __u32 packets =
		datagram->length ?
			(datagram->length - 1) / datagram->packet_size + 1 :
			1;

	/* The switch has given it to the members here already. */
	if (is_for_group && port_has_gid(port, datagram->source))
		return;
	roce_count(card, ROCE_RECEIVED, packets);
	if (is_tapped(card))
		capture_datagram(card, datagram, tap_time());
	if (unlikely(!datagram->length))
		roce_count(card, ROCE_MALFORMED, packets);
	else if (unlikely(port->state != MFHCA_PORT_ACTIVE))
		roce_count(card, ROCE_PORT_DOWN, packets);
	else if (!is_for_group &&
		 unlikely(!port_has_roce_gid(port, datagram->destination,
					     CARD_ROCE_V2)))
		roce_count(card, ROCE_WRONG_ADDRESS, packets);
	else
		take_packets(delivery, datagram);
}

void card_receive(struct card_switch *sw, const struct card_datagram *datagrams,
		  unsigned int count)
{
	struct roce_delivery delivery = { .card = sw->cards };

	for (unsigned int i = 0; i < count; i++)
		take_datagram(&delivery, &datagrams[i]);
	roce_end_delivery(&delivery);
}

__u32 card_datagram_qpn(const struct card_datagram *datagram)
{
	const struct mfhca_bth *bth = (const void *)datagram->bytes;

	return datagram->length < sizeof(*bth) ? 0 :
						 MFHCA_GET(bth, MFHCA_BTH_QPN);
}

/* An XRC target serves the SRQs of any process. */
__u32 card_sole_client(struct card_switch *sw, __u32 qpn)
{
	const struct card_qp *qp = card_qp(sw->cards, qpn);

	return qp_state(qp) != MFHCA_QP_RESET && qp->config.number == qpn &&
			       qp->config.transport != MFHCA_XRC ?
		       qp->client :
		       0;
}

void card_count_overflow(struct card_switch *sw, __u32 packets)
{
	roce_count(sw->cards, ROCE_OVERFLOW, packets);
}
