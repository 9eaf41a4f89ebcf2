/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The network header that a datagram's receiver sees. */
#ifndef MFHCA_CARD_ENGINE_GRH_H
#define MFHCA_CARD_ENGINE_GRH_H

#include "message.h"

bool gid_is_ipv4(const __u8 *gid);
bool gid_is_multicast(const __u8 *gid);
/* For a RoCE v2 packet. */
struct mfhca_ipv4 ipv4_header(const struct card_address *address,
			      const __u8 *source_gid, __u32 udp_length,
			      __u16 id);
void grh_write(struct mfhca_grh *grh, const struct card_message *message);
__u8 grh_header_type(struct card_gid source);

#endif
