// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include "rmpp.h"

static void answer(const struct mad_address *peer, const struct ib_mad *mad,
		   struct rmpp_header header)
{
	struct ib_mad reply = {};

	memcpy(&reply, mad, class_data_offset(mad->mad_hdr.mgmt_class));
	reply.mad_hdr.method ^= IB_MGMT_METHOD_RESP;
	header.version = RMPP_VERSION;
	header.flags = RMPP_ACTIVE;
	memcpy(reply.data, &header, sizeof(header));
	if (!mad_is_congested(peer))
		mad_send(peer, &reply);
}

void rmpp_acknowledge(const struct mad_address *peer, const struct ib_mad *mad,
		      u32 segment, u32 window)
{
	answer(peer, mad,
	       (struct rmpp_header){ .type = RMPP_ACK,
				     .segment = cpu_to_be32(segment),
				     .length_or_window = cpu_to_be32(window) });
}

void rmpp_refuse(const struct mad_address *peer, const struct ib_mad *mad,
		 enum rmpp_status status)
{
	const u8 type = status == RMPP_OUT_OF_RESOURCES ? RMPP_STOP :
							  RMPP_ABORT;

	answer(peer, mad,
	       (struct rmpp_header){ .type = type, .status = status });
}
