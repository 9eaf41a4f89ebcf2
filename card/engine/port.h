/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Ports, their addresses and their counters. */
#ifndef MFHCA_CARD_ENGINE_PORT_H
#define MFHCA_CARD_ENGINE_PORT_H

#include <mfhca/hw/mad.h>

#include "base.h"

struct card_address {
	__u16 dlid;
	__u8 port;
	__u8 sl;
	bool global;
	__u8 gid_index;
	__u8 hop_limit;
	__u8 traffic_class;
	__u32 flow_label;
	__u8 dgid[CARD_GID_SIZE];
};

enum {
	CARD_OUT,
	CARD_IN,
	CARD_WAYS,
};

/* The errors that are counted, beside the syndromes. */
enum {
	CARD_ERROR_RNR_NAK = 0x30,
	CARD_ERROR_SEQUENCE,
	CARD_ERROR_DATAGRAM_DROPPED,
	CARD_ERROR_CQ_OVERRUN,
	CARD_ERROR_DUPLICATE,
	CARD_ERROR_TIMEOUT,
	CARD_ERRORS,
};

/* The error counters of PortCounters that can count here. */
enum {
	CARD_LINK_DOWNS,
	CARD_RECEIVE_ERRORS,
	CARD_SEND_DISCARDS,
	CARD_PORT_ERRORS,
};

struct card_traffic {
	__u64 bytes[CARD_WAYS];
	__u64 packets[CARD_WAYS];
};

enum {
	CARD_ROCE_V1 = 1,
	CARD_ROCE_V2,
};

struct card_gid {
	__u8 bytes[CARD_GID_SIZE];
	__u8 version; /* zero if the entry is empty */
};

/* A port of a card or of the switch. */
struct card_port {
	_Atomic __u8 state; /* enum mfhca_port_state */
	__u8 switch_port; /* the switch's port on this link; zero for its own */
	__u16 lid;
	bool is_ethernet;
	__u64 gid_prefix;
	__u64 guids[CARD_GIDS];
	__u16 pkeys[CARD_PKEYS];
	__u64 lanes; /* the SL mapping */
	_Atomic __u32 pkey_violations;
	_Atomic __u32 qkey_violations;

	/* On Ethernet, the driver fills these. */
	bool takes_roce_v2;
	__u8 gids_used;
	struct card_gid gids[CARD_ETHERNET_GIDS];
	bool has_mac[CARD_ETHERNET_GIDS];

	/* For the management agents. */
	struct mfhca_smp info; /* the rest of PortInfo */
	struct card_traffic past_traffic; /* of QPs that are gone */
	__u64 cleared_at[CARD_COUNTERS];
	__u32 link_downs;
	__u32 errors_cleared_at[CARD_PORT_ERRORS];
};

static inline unsigned int port_gid_count(const struct card_port *port)
{
	return port->is_ethernet ? CARD_ETHERNET_GIDS : CARD_GIDS;
}

#endif
