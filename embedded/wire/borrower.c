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
	struct udp_inbox *inbox; /* and a second, for responses */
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

static void deliver(struct bus_socket *socket, const struct udp_inbox *inbox)
{
	card_receive(this.bus->sw, inbox->datagrams, inbox->count);
	socket->caught_at = card_now();
	socket->catches++;
}

/* No request may overtake a response that was sent before it. */
static void drain_responses(unsigned int index)
{
	struct bus_socket *socket = &this.bus->header->sockets.all[index];
	struct udp_inbox *inbox = this.inbox + 1;
	const int fd = descriptor_of(index);

	for (unsigned int i = 0; fd >= 0 && i < UDP_MOST_BATCHES; i++) {
		udp_receive(this.bus->sw, socket, fd, inbox);
		if (inbox->count)
			deliver(socket, inbox);
		if (inbox->count < UDP_BATCH)
			break;
	}
}

/* Without its response lane, a lane is left to the daemon. */
static bool can_drain_responses(const struct bus_socket *socket)
{
	const unsigned int response_lane = socket->response_lane;
	const unsigned int index = (response_lane - 1) % BUS_SOCKETS;

	return !response_lane ||
	       this.loans[index].cookie ==
		       this.bus->header->sockets.all[index].cookie ||
	       descriptor_of(index) >= 0;
}

static void poll_lane(unsigned int index)
{
	struct bus_socket *socket = &this.bus->header->sockets.all[index];
	struct bus_socket *lead = bus_lead(&this.bus->header->sockets, index);
	const int fd = descriptor_of(index);
	__u32 reader = 0;

	if (fd < 0 || !can_drain_responses(socket))
		return;
	atomic_store_explicit(&lead->polled_at, card_now(),
			      memory_order_relaxed);
	if (!atomic_compare_exchange_strong(&lead->reader, &reader,
					    this.bus->host.id))
		return;
	udp_receive(this.bus->sw, socket, fd, this.inbox);
	if (this.inbox->count) {
		const unsigned int response_lane = socket->response_lane;

		if (response_lane)
			drain_responses((response_lane - 1) % BUS_SOCKETS);
		deliver(socket, this.inbox);
		lead->polled_at = socket->caught_at;
	}
	/* The daemon may have taken it from us meanwhile. */
	reader = this.bus->host.id;
	atomic_compare_exchange_strong(&lead->reader, &reader, 0);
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

	inbox = mmap(NULL, 2 * sizeof(*this.inbox), PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (inbox != MAP_FAILED)
		__atomic_store_n(&this.inbox, inbox, __ATOMIC_RELEASE);
}
