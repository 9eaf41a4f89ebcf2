// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <mfhca/hw/packet.h>

#include "ip_header.h"

#define IP_VERSION_SHIFT 4

/* An IPv4 address takes the last four bytes of its room, after zeros. */
struct ip_header {
	u8 version; /* major and minor, both zero */
	u8 ip_version;
	__be16 source_port;
	u8 source[sizeof(union ib_gid)];
	u8 destination[sizeof(union ib_gid)];
};

MFHCA_ASSERT_SIZE(ip_header, IP_HEADER_SIZE);

static void write_host(u8 *to, const union address *address)
{
	union ib_gid host = address_host(address);

	if (address->family == AF_INET)
		memset(host.raw, 0, MFHCA_IPV4_IN_GID);
	memcpy(to, &host, sizeof(host));
}

void ip_header_write(u8 *private_data, const union address *source,
		     const union address *destination)
{
	struct ip_header header = {
		.ip_version = (source->family == AF_INET ? 4 : 6)
			      << IP_VERSION_SHIFT,
		.source_port = cpu_to_be16(address_port(source)),
	};

	write_host(header.source, source);
	write_host(header.destination, destination);
	memcpy(private_data, &header, sizeof(header));
}

static void read_host(union address *address, const u8 *from, int ip_version)
{
	union ib_gid host;

	address->family = ip_version == 4 ? AF_INET : AF_INET6;
	memcpy(&host, from, sizeof(host));
	address_set_host(address, &host);
}

void ip_header_read(const u8 *private_data, union address *source,
		    union address *destination)
{
	struct ip_header header;
	int ip_version;

	memcpy(&header, private_data, sizeof(header));
	ip_version = header.ip_version >> IP_VERSION_SHIFT;
	memset(source, 0, sizeof(*source));
	memset(destination, 0, sizeof(*destination));
	if (header.version || (ip_version != 4 && ip_version != 6))
		return;
	read_host(source, header.source, ip_version);
	read_host(destination, header.destination, ip_version);
	address_set_port(source, be16_to_cpu(header.source_port));
}
