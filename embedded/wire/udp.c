// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * The calls here are raw, as the C library's could cancel a thread that holds
 * the card's locks.
 */
#include <dlfcn.h>
#include <errno.h>
#include <linux/in6.h>
#include <netinet/udp.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <mfhca/hw/packet.h>

#include "udp.h"

#define FLOW_LABEL_MASK 0xfffff

static const __u8 ipv4_prefix[MFHCA_IPV4_IN_GID] = { [10] = 0xff, 0xff };

bool udp_is_ipv4(const __u8 *gid)
{
	return !memcmp(gid, ipv4_prefix, sizeof(ipv4_prefix));
}

socklen_t udp_address_of(union udp_address *address, const __u8 *gid,
			 unsigned int ifindex)
{
	if (udp_is_ipv4(gid)) {
		address->ip4 = (struct sockaddr_in){
			.sin_family = AF_INET,
			.sin_port = htons(MFHCA_ROCE_V2_PORT),
		};
		memcpy(&address->ip4.sin_addr, gid + MFHCA_IPV4_IN_GID,
		       sizeof(struct in_addr));
		return sizeof(address->ip4);
	}
	/* The kernel heeds the scope only where the address needs one. */
	address->ip6 = (struct sockaddr_in6){
		.sin6_family = AF_INET6,
		.sin6_port = mfhca_to_be16(MFHCA_ROCE_V2_PORT),
		.sin6_scope_id = ifindex,
	};
	memcpy(&address->ip6.sin6_addr, gid, sizeof(struct in6_addr));
	return sizeof(address->ip6);
}

__u64 udp_cookie(int fd)
{
	socklen_t size = sizeof(__u64);
	__u64 cookie;

	return getsockopt(fd, SOL_SOCKET, SO_COOKIE, &cookie, &size) ? 0 :
								       cookie;
}

int udp_find_main(const struct bus_sockets *sockets, const __u8 *gid)
{
	for (__u64 left = sockets->mains; left; left &= left - 1) {
		const int index = __builtin_ctzll(left);

		if (!memcmp(sockets->all[index].gid, gid,
			    sizeof(sockets->all->gid)))
			return index;
	}
	return -1;
}

/* It is loaded late, as a process whose fabric has no wire must not need it. */
bool udp_load_crc(struct card_wire *wire)
{
	void *library = dlopen("libdeflate.so.0", RTLD_NOW | RTLD_LOCAL);

	wire->crc32 = library ? dlsym(library, "libdeflate_crc32") : NULL;
	return wire->crc32;
}

static void add_control(struct msghdr *message, int level, int type,
			const void *value, size_t size)
{
	struct cmsghdr *control =
		message->msg_control + message->msg_controllen;

	*control = (struct cmsghdr){ CMSG_LEN(size), level, type };
	memcpy(CMSG_DATA(control), value, size);
	message->msg_controllen += CMSG_SPACE(size);
}

int udp_send(const struct bus_sockets *sockets, unsigned int index, int fd,
	     const struct card_datagram *datagram)
{
	const bool is_ipv4 = udp_is_ipv4(datagram->source);
	const int level = is_ipv4 ? IPPROTO_IP : IPPROTO_IPV6;
	const int traffic_class = datagram->traffic_class;
	const int hop_limit = datagram->hop_limit;
	const __u16 packet_size = datagram->packet_size;
	long control[4 * CMSG_SPACE(sizeof(int)) / sizeof(long)] = {};
	union udp_address to;
	struct msghdr message = {
		.msg_name = &to,
		.msg_namelen = udp_address_of(&to, datagram->destination,
					      sockets->all[index].ifindex),
		.msg_iov = &(struct iovec){ datagram->bytes, datagram->length },
		.msg_iovlen = 1,
		.msg_control = control,
	};

	if (is_ipv4 != udp_is_ipv4(datagram->destination))
		return EAFNOSUPPORT;
	if (datagram->length > packet_size && sockets->sends_singly)
		return EIO;
	if (datagram->length > packet_size)
		add_control(&message, SOL_UDP, UDP_SEGMENT, &packet_size,
			    sizeof(packet_size));
	if (traffic_class)
		add_control(&message, level, is_ipv4 ? IP_TOS : IPV6_TCLASS,
			    &traffic_class, sizeof(int));
	if (!is_ipv4 && datagram->flow_label)
		add_control(&message, level, IPV6_FLOWINFO,
			    &(__be32){ mfhca_to_be32(datagram->flow_label) },
			    sizeof(__be32));
	if (hop_limit)
		add_control(&message, level, is_ipv4 ? IP_TTL : IPV6_HOPLIMIT,
			    &hop_limit, sizeof(int));
	return syscall(SYS_sendmsg, fd, &message, MSG_DONTWAIT) < 0 ? errno : 0;
}

/* The kernel gives its count so far, and two threads may read it at once. */
static void count_drops(struct card_switch *sw, struct bus_socket *socket,
			__u32 drops)
{
	__u32 counted = socket->drops;

	if ((__s32)(drops - counted) > 0 &&
	    atomic_compare_exchange_strong(&socket->drops, &counted, drops))
		card_count_overflow(sw, drops - counted);
}

static void read_control(struct card_switch *sw, struct bus_socket *socket,
			 const struct cmsghdr *control,
			 struct card_datagram *datagram)
{
	const int level = control->cmsg_level, type = control->cmsg_type;
	const __u32 *value = (const __u32 *)CMSG_DATA(control);

	if (level == SOL_UDP && type == UDP_GRO)
		datagram->packet_size = *value;
	else if (level == SOL_SOCKET && type == SO_RXQ_OVFL)
		count_drops(sw, socket, *value);
	else if (level == IPPROTO_IP && type == IP_TOS)
		datagram->traffic_class = *CMSG_DATA(control);
	else if (level == IPPROTO_IPV6 && type == IPV6_TCLASS)
		datagram->traffic_class = *value;
	else if (level == IPPROTO_IPV6 && type == IPV6_FLOWINFO)
		datagram->flow_label = ntohl(*value) & FLOW_LABEL_MASK;
	else if (type == (level == IPPROTO_IP ? IP_TTL : IPV6_HOPLIMIT))
		datagram->hop_limit = *value;
}

static void describe(struct card_switch *sw, struct bus_socket *socket,
		     struct mmsghdr *received, struct card_datagram *datagram)
{
	struct msghdr *message = &received->msg_hdr;
	const union udp_address *sender = message->msg_name;

	*datagram = (struct card_datagram){
		/* Both versions of IP keep the port in the same place. */
		.source_port = ntohs(sender->ip4.sin_port),
		.packet_size = received->msg_len,
		.length = received->msg_len,
		.bytes = message->msg_iov->iov_base,
	};
	memcpy(datagram->destination, socket->gid, sizeof(socket->gid));
	if (sender->any.sa_family == AF_INET)
		memcpy(mempcpy(datagram->source, ipv4_prefix,
			       sizeof(ipv4_prefix)),
		       &sender->ip4.sin_addr, sizeof(struct in_addr));
	else
		memcpy(datagram->source, &sender->ip6.sin6_addr,
		       sizeof(struct in6_addr));
	for (struct cmsghdr *control = CMSG_FIRSTHDR(message); control;
	     control = CMSG_NXTHDR(message, control))
		read_control(sw, socket, control, datagram);
}

void udp_receive(struct card_switch *sw, struct bus_socket *socket, int fd,
		 struct udp_inbox *inbox)
{
	/* The kernel has changed only the headers that it filled. */
	const unsigned int used = inbox->slots->vector.iov_len ? inbox->count :
								 UDP_BATCH;
	long count;

	for (unsigned int i = 0; i < used; i++) {
		struct udp_slot *slot = &inbox->slots[i];

		slot->vector = (struct iovec){ inbox->bytes[i],
					       sizeof(*inbox->bytes) };
		inbox->messages[i].msg_hdr = (struct msghdr){
			.msg_name = &slot->sender,
			.msg_namelen = sizeof(slot->sender),
			.msg_iov = &slot->vector,
			.msg_iovlen = 1,
			.msg_control = slot->control,
			.msg_controllen = sizeof(slot->control),
		};
	}
	count = syscall(SYS_recvmmsg, fd, inbox->messages, UDP_BATCH,
			MSG_DONTWAIT, NULL);
	inbox->count = count < 0 ? 0 : count;
	for (unsigned int i = 0; i < inbox->count; i++)
		describe(sw, socket, &inbox->messages[i], &inbox->datagrams[i]);
}
