/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* The reliable multi-packet protocol's header, and its packets without data. */
#ifndef MFHCA_EMBEDDED_MAD_RMPP_H
#define MFHCA_EMBEDDED_MAD_RMPP_H

#include "classes.h"
#include "mad.h"

#define RMPP_VERSION 1
/* Of a message. It keeps one program from using up the daemon's memory. */
#define RMPP_LONGEST (64 << 20)

enum rmpp_type {
	RMPP_DATA = 1,
	RMPP_ACK,
	RMPP_STOP,
	RMPP_ABORT,
};

enum rmpp_flag {
	RMPP_ACTIVE = 1 << 0,
	RMPP_FIRST = 1 << 1,
	RMPP_LAST = 1 << 2,
};

enum rmpp_status {
	RMPP_OUT_OF_RESOURCES = 1,
	RMPP_TOOK_TOO_LONG = 118,
	RMPP_BAD_FIRST_SEGMENT = 120,
	RMPP_BAD_TYPE = 121,
	RMPP_WINDOW_TOO_SMALL = 122,
	RMPP_SEGMENT_TOO_BIG = 123,
	RMPP_BAD_STATUS = 124,
	RMPP_BAD_VERSION = 125,
};

/* It follows the MAD's header. */
struct rmpp_header {
	u8 version, type, flags, status;
	__be32 segment; /* from one */
	__be32 length_or_window;
};

#define RMPP_HEADERS (sizeof(struct ib_mad_hdr) + sizeof(struct rmpp_header))
/* What a length counts of each segment: the class's header too. */
#define RMPP_PAYLOAD (sizeof(struct ib_mad) - RMPP_HEADERS)

static inline struct rmpp_header rmpp_of(const struct ib_mad *mad)
{
	struct rmpp_header header;

	memcpy(&header, mad->data, sizeof(header));
	return header;
}

static inline bool rmpp_is_active(const struct ib_mad *mad)
{
	return class_has_rmpp(mad->mad_hdr.mgmt_class) &&
	       rmpp_of(mad).flags & RMPP_ACTIVE;
}

/* Both answer @peer's @mad. @window is the last segment that may come. */
void rmpp_acknowledge(const struct mad_address *peer, const struct ib_mad *mad,
		      u32 segment, u32 window);
void rmpp_refuse(const struct mad_address *peer, const struct ib_mad *mad,
		 enum rmpp_status status);

#endif
