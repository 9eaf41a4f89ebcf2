// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Puts a packet into the frame that an adapter would send, and that into a
 * record of a pcap file. libpcap's writer would save only the two headers'
 * structures, and would bring libibverbs and D-Bus into the daemon.
 */
#include <endian.h>
#include <string.h>

#include "card/engine/grh.h"
#include "card/roce/icrc.h"
#include "frame.h"

#define PCAP_MAGIC_NANOSECONDS 0xa1b23c4d
#define LINKTYPE_ETHERNET      1
/* Wireshark 4.0 reads InfiniBand only inside the records of this format. */
#define LINKTYPE_ERF	   197
#define ERF_INFINIBAND	   21
#define ERF_VARYING_LENGTH 4
#define VCRC_SIZE	   2
#define FIRST_DYNAMIC_PORT 0xc000
#define USUAL_HOP_LIMIT	   64

struct pcap_header {
	__u32 magic;
	__u16 major, minor;
	__u32 unused[2];
	__u32 longest, link_type;
};

struct pcap_record {
	__u32 seconds, nanoseconds;
	__u32 stored_size, size;
};

struct erf_header {
	__le64 time; /* in seconds, with 32 bits of fraction */
	__u8 type, flags;
	__be16 record_size, lost, frame_size;
};

size_t card_tap_header(const struct card_switch *sw, char *to)
{
	const struct pcap_header header = {
		.magic = PCAP_MAGIC_NANOSECONDS,
		.major = 2,
		.minor = 4,
		.longest = CARD_LARGEST_RECORD,
		.link_type = sw->state->is_ethernet ? LINKTYPE_ETHERNET :
						      LINKTYPE_ERF,
	};

	memcpy(to, &header, sizeof(header));
	return sizeof(header);
}

static struct mfhca_grh make_grh(const struct card_envelope *envelope,
				 __u32 payload, __u8 next_header)
{
	const struct card_address *address = &envelope->address;
	struct mfhca_grh grh = {};

	MFHCA_SET(&grh, MFHCA_GRH_VERSION, MFHCA_GRH_IP_VERSION);
	MFHCA_SET(&grh, MFHCA_GRH_TRAFFIC_CLASS, address->traffic_class);
	MFHCA_SET(&grh, MFHCA_GRH_FLOW_LABEL, address->flow_label);
	MFHCA_SET(&grh, MFHCA_GRH_PAYLOAD_LENGTH, payload);
	MFHCA_SET(&grh, MFHCA_GRH_NEXT_HEADER, next_header);
	MFHCA_SET(&grh, MFHCA_GRH_HOP_LIMIT, address->hop_limit);
	memcpy(MFHCA_AT(&grh, MFHCA_GRH_SOURCE_PREFIX),
	       envelope->source_gid.bytes, CARD_GID_SIZE);
	memcpy(MFHCA_AT(&grh, MFHCA_GRH_DGID), address->dgid, CARD_GID_SIZE);
	return grh;
}

/* InfiniBand's ICRC. What a switch or a router may change counts as ones. */
static void seal(const struct card_wire *crc, struct mfhca_lrh lrh,
		 const struct mfhca_grh *grh, struct card_tapped_packet *packet)
{
	struct mfhca_bth bth = *(const struct mfhca_bth *)packet->bytes;
	const __u32 end = packet->size - MFHCA_ICRC_SIZE;
	__u32 sum;

	if (grh)
		memset(&lrh, 0xff, sizeof(lrh));
	MFHCA_SET(&lrh, MFHCA_LRH_VL, MFHCA_MAX(MFHCA_LRH_VL));
	sum = crc->crc32(0, &lrh, sizeof(lrh));
	if (grh) {
		struct mfhca_grh masked = *grh;

		MFHCA_SET(&masked, MFHCA_GRH_TRAFFIC_CLASS,
			  MFHCA_MAX(MFHCA_GRH_TRAFFIC_CLASS));
		MFHCA_SET(&masked, MFHCA_GRH_FLOW_LABEL,
			  MFHCA_MAX(MFHCA_GRH_FLOW_LABEL));
		MFHCA_SET(&masked, MFHCA_GRH_HOP_LIMIT,
			  MFHCA_MAX(MFHCA_GRH_HOP_LIMIT));
		sum = crc->crc32(sum, &masked, sizeof(masked));
	}
	MFHCA_SET(&bth, MFHCA_BTH_CONGESTION, MFHCA_MAX(MFHCA_BTH_CONGESTION));
	sum = crc->crc32(sum, &bth, sizeof(bth));
	sum = crc->crc32(sum, packet->bytes + sizeof(bth), end - sizeof(bth));
	*(__le32 *)(packet->bytes + end) = (MFHCA_FORCE __le32)htole32(sum);
}

static char *put_infiniband(char *to, const struct card_wire *crc,
			    struct card_tapped_packet *packet)
{
	const struct card_envelope *envelope = &packet->envelope;
	const struct mfhca_grh grh =
		make_grh(envelope, packet->size, MFHCA_GRH_NEXT_IS_BTH);
	const size_t grh_size = envelope->address.global ? sizeof(grh) : 0;
	struct mfhca_lrh lrh = {};

	MFHCA_SET(&lrh, MFHCA_LRH_VL,
		  envelope->on_vl15 ? MFHCA_MANAGEMENT_VL : 0);
	MFHCA_SET(&lrh, MFHCA_LRH_SL, envelope->address.sl);
	MFHCA_SET(&lrh, MFHCA_LRH_NEXT_HEADER,
		  grh_size ? MFHCA_LRH_NEXT_IS_GRH : MFHCA_LRH_NEXT_IS_BTH);
	MFHCA_SET(&lrh, MFHCA_LRH_DLID, envelope->address.dlid);
	MFHCA_SET(&lrh, MFHCA_LRH_SLID, envelope->slid);
	MFHCA_SET(&lrh, MFHCA_LRH_WORDS,
		  (sizeof(lrh) + grh_size + packet->size) / sizeof(__be32));
	seal(crc, lrh, grh_size ? &grh : NULL, packet);
	to = mempcpy(mempcpy(to, &lrh, sizeof(lrh)), &grh, grh_size);
	to = mempcpy(to, packet->bytes, packet->size);
	return memset(to, 0, VCRC_SIZE) + VCRC_SIZE;
}

static char *put_erf(char *to, const struct card_wire *crc,
		     struct card_tapped_packet *packet)
{
	const __u64 time = packet->envelope.time;
	struct erf_header header = {
		.time = (MFHCA_FORCE __le64)htole64(
			time / NS_PER_SECOND << 32 |
			(time % NS_PER_SECOND << 32) / NS_PER_SECOND),
		.type = ERF_INFINIBAND,
		.flags = ERF_VARYING_LENGTH,
	};
	char *end = put_infiniband(to + sizeof(header), crc, packet);

	header.record_size = mfhca_to_be16(end - to);
	header.frame_size = mfhca_to_be16(end - to - sizeof(header));
	memcpy(to, &header, sizeof(header));
	return end;
}

/* A socket shows no MAC, so one is made from the end of the address. */
static void make_mac(__u8 mac[6], const __u8 *gid)
{
	memcpy(mac + 2, gid + MFHCA_IPV4_IN_GID, sizeof(__be32));
	if (!gid_is_multicast(gid)) {
		mac[0] = 0x02;
	} else if (gid_is_ipv4(gid)) {
		mac[0] = 0x01;
		mac[2] = 0x5e;
		mac[3] &= 0x7f;
	} else {
		mac[0] = mac[1] = 0x33;
	}
}

static char *put_frame_header(char *to, const struct card_envelope *envelope,
			      __u16 type)
{
	struct mfhca_frame frame = { .type = mfhca_to_be16(type) };

	make_mac(frame.destination, envelope->address.dgid);
	make_mac(frame.source, envelope->source_gid.bytes);
	return mempcpy(to, &frame, sizeof(frame));
}

static char *put_roce_v1(char *to, const struct card_wire *crc,
			 struct card_tapped_packet *packet)
{
	const struct mfhca_grh grh = make_grh(&packet->envelope, packet->size,
					      MFHCA_GRH_NEXT_IS_BTH);

	seal(crc, (struct mfhca_lrh){}, &grh, packet);
	to = put_frame_header(to, &packet->envelope, MFHCA_FRAME_ROCE_V1);
	return mempcpy(mempcpy(to, &grh, sizeof(grh)), packet->bytes,
		       packet->size);
}

static void seal_roce_v2(const struct card_wire *crc,
			 struct card_tapped_packet *packet)
{
	struct card_envelope *envelope = &packet->envelope;
	struct card_datagram datagram = { .source_port = FIRST_DYNAMIC_PORT,
					  .packet_size = packet->size,
					  .length = packet->size,
					  .bytes = packet->bytes };

	memcpy(datagram.source, envelope->source_gid.bytes, CARD_GID_SIZE);
	memcpy(datagram.destination, envelope->address.dgid, CARD_GID_SIZE);
	envelope->source_port = datagram.source_port;
	icrc_seal(crc, &datagram);
}

static char *put_roce_v2(char *to, const struct card_wire *crc,
			 struct card_tapped_packet *packet)
{
	struct card_envelope *envelope = &packet->envelope;
	const __u32 udp_length = sizeof(struct mfhca_udp) + packet->size;
	struct mfhca_udp udp = {};

	if (!envelope->is_sealed)
		seal_roce_v2(crc, packet);
	envelope->address.hop_limit = envelope->address.hop_limit ?:
					      USUAL_HOP_LIMIT;
	if (gid_is_ipv4(envelope->source_gid.bytes)) {
		const struct mfhca_ipv4 ip = ipv4_header(
			&envelope->address, envelope->source_gid.bytes,
			udp_length, envelope->ip_id);

		to = put_frame_header(to, envelope, MFHCA_FRAME_IPV4);
		to = mempcpy(to, &ip, sizeof(ip));
	} else {
		const struct mfhca_grh ip =
			make_grh(envelope, udp_length, MFHCA_IP_NEXT_IS_UDP);

		to = put_frame_header(to, envelope, MFHCA_FRAME_IPV6);
		to = mempcpy(to, &ip, sizeof(ip));
	}
	MFHCA_SET(&udp, MFHCA_UDP_SOURCE_PORT, envelope->source_port);
	MFHCA_SET(&udp, MFHCA_UDP_DESTINATION_PORT, MFHCA_ROCE_V2_PORT);
	MFHCA_SET(&udp, MFHCA_UDP_LENGTH, udp_length);
	return mempcpy(mempcpy(to, &udp, sizeof(udp)), packet->bytes,
		       packet->size);
}

size_t frame_record(const struct card_switch *sw, const struct card_wire *crc,
		    struct card_tapped_packet *packet, char *to)
{
	const struct card_envelope *envelope = &packet->envelope;
	struct pcap_record record = { envelope->time / NS_PER_SECOND,
				      envelope->time % NS_PER_SECOND, 0, 0 };
	char *frame = to + sizeof(record), *end;

	if (!sw->state->is_ethernet)
		end = put_erf(frame, crc, packet);
	else if (envelope->source_gid.version == CARD_ROCE_V2)
		end = put_roce_v2(frame, crc, packet);
	else
		end = put_roce_v1(frame, crc, packet);
	record.size = record.stored_size = end - frame;
	memcpy(to, &record, sizeof(record));
	return end - to;
}
