// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * A program's use of the sockets that its daemon lends it. It may close any
 * descriptor and use the number again, so each is checked before each use.
 */
#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "borrower.h"
#include "udp.h"

/* After a failure, the daemon is not asked again for so long. */
#define PAUSE_NS 1000000000

static struct {
	struct bus *bus;
	int (*borrow)(unsigned int index);
	struct card_wire wire;
	struct udp_inbox *inbox;
	/* The process, if one of its threads has the inbox. A fork frees it. */
	_Atomic __u32 inbox_holder;
	_Atomic __u64 paused_until;
	struct loan {
		_Atomic __u64 cookie;
		_Atomic int fd;
	} loans[BUS_SOCKETS];
} this;

/* Returns a descriptor of socket @index, or -1. */
static int descriptor_of(unsigned int index)
{
	const __u64 wanted = this.bus->header->sockets.all[index].cookie;
	struct loan *loan = &this.loans[index];
	int old = loan->fd, fd;
	const __u64 had = udp_cookie(old);
	const bool is_ours = had && had == loan->cookie;

	if (had && had == wanted)
		return old;
	if (card_now() < this.paused_until)
		return -1;
	fd = this.borrow(index);
	if (fd < 0) {
		this.paused_until = card_now() + PAUSE_NS;
		return -1;
	}
	/* Another thread may have been quicker. */
	if (udp_cookie(fd) != wanted ||
	    !atomic_compare_exchange_strong(&loan->fd, &old, fd)) {
		syscall(SYS_close, fd);
		return -1;
	}
	loan->cookie = wanted;
	if (is_ours)
		syscall(SYS_close, old);
	return fd;
}

static int send_datagram(const struct card_datagram *datagram)
{
	const struct bus_sockets *sockets = &this.bus->header->sockets;
	const int index = udp_find_main(sockets, datagram->source);
	const int saved_errno = errno;
	int fd, error;

	if (index < 0)
		return EADDRNOTAVAIL;
	fd = descriptor_of(index);
	error = fd < 0 ? EMFILE : udp_send(sockets, index, fd, datagram);
	errno = saved_errno;
	return error;
}

static void poll_lane(unsigned int index)
{
	struct bus_socket *socket = &this.bus->header->sockets.all[index];
	const int fd = descriptor_of(index);
	__u32 reader = 0;

	if (fd < 0)
		return;
	atomic_store_explicit(&socket->polled_at, card_now(),
			      memory_order_relaxed);
	if (!atomic_compare_exchange_strong(&socket->reader, &reader,
					    this.bus->host.id))
		return;
	udp_receive(this.bus->sw, socket, fd, this.inbox);
	if (this.inbox->count) {
		card_receive(this.bus->sw, this.inbox->datagrams,
			     this.inbox->count);
		socket->polled_at = socket->caught_at = card_now();
		socket->catches++;
	}
	/* The daemon may have taken it from us meanwhile. */
	reader = this.bus->host.id;
	atomic_compare_exchange_strong(&socket->reader, &reader, 0);
}

void wire_poll_lanes(__u64 lanes)
{
	const int saved_errno = errno;

	if (!__atomic_load_n(&this.inbox, __ATOMIC_ACQUIRE) ||
	    atomic_exchange(&this.inbox_holder, this.bus->host.id) ==
		    this.bus->host.id)
		return;
	for (; lanes; lanes &= lanes - 1)
		poll_lane(__builtin_ctzll(lanes));
	this.inbox_holder = 0;
	errno = saved_errno;
}

void wire_join(struct bus *bus, int (*borrow)(unsigned int index))
{
	static atomic_bool has_tried;
	void *inbox;

	if (!card_switch_has_wire(bus->sw) ||
	    atomic_exchange(&has_tried, true) || !udp_load_crc(&this.wire))
		return;
	this.bus = bus;
	this.borrow = borrow;
	this.wire.send = send_datagram;
	card_switch_use_wire(bus->sw, &this.wire);

	inbox = mmap(NULL, sizeof(*this.inbox), PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (inbox != MAP_FAILED)
		__atomic_store_n(&this.inbox, inbox, __ATOMIC_RELEASE);
}
