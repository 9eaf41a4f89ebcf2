// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * The daemon sleeps on all of the sockets, and never spins. So it serves QP1,
 * and any process that makes no verbs call.
 *
 * A process that polls is quicker by itself, and waking the daemon for each of
 * its packets would only take a processor from it. So the daemon leaves a lane
 * while polls are catching the packets, and looks again each millisecond. A
 * packet that has had to wait for that look brings the daemon back, for longer
 * each time: the program may spin on its memory, or sleep until an event.
 *
 * The thread holds the wire's mutex, except while it sleeps or runs the card.
 */
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <time.h>
#include <mfhca/hw/packet.h>

#include "card/thread.h"
#include "internal.h"
#include "receiver.h"

#define NS_PER_MS 1000000ULL

/* A process is polling if it has looked so lately. */
#define POLLING_NS 10000
#define NAP_NS	   30000
/* It has stopped polling if it has not looked for so long. */
#define ABSENT_NS 200000
/* Polls that have caught so many have saved more than one wait costs. */
#define WORTHWHILE_CATCHES 32
#define SHORTEST_STAY_NS   (4 * NS_PER_MS)
#define LONGEST_STAY_NS	   (1000 * NS_PER_MS)
/* After so long with no packet, its polls are spared the system calls. */
#define IDLE_NS (50 * NS_PER_MS)
/* A process that has had a lane locked for so long has been stopped. */
#define STOPPED_NS (100 * NS_PER_MS)

/* A flood must not keep the thread at one socket. */
#define MOST_BATCHES 256
#define THE_DAEMON   BUS_SPACES

static struct udp_inbox inbox, inbox_of_lanes;
/* A bit for each lane that a process polls, and that needs a look. */
static __u64 polled_lanes;

static void run_card(struct udp_inbox *from)
{
	pthread_mutex_unlock(&wire.mutex);
	card_receive(wire.sw, from->datagrams, from->count);
	pthread_mutex_lock(&wire.mutex);
}

static void set_polled(unsigned int index, bool is_polled)
{
	_Atomic __u64 *lanes =
		&wire.header->processes[wire.sockets[index].client].lanes;
	const __u64 bit = 1ULL << index;

	polled_lanes = is_polled ? polled_lanes | bit : polled_lanes & ~bit;
	if (!is_polled)
		*lanes &= ~bit;
	else if (!(*lanes & bit))
		*lanes |= bit;
}

static void leave(unsigned int index)
{
	if (wire.sockets[index].is_left)
		return;
	socket_watch(index, false);
	wire.sockets[index].is_left = true;
	shared_socket(index)->catches = 0;
	set_polled(index, true);
}

static void come_back(unsigned int index)
{
	if (wire.sockets[index].is_left)
		socket_watch(index, true);
	wire.sockets[index].is_left = false;
}

static bool lock_lane(unsigned int index, __u64 now)
{
	struct bus_socket *shared = shared_socket(index);
	__u32 reader = 0;

	if (atomic_compare_exchange_strong(&shared->reader, &reader,
					   THE_DAEMON))
		return true;
	if (shared->polled_at + STOPPED_NS > now)
		return false;
	shared->reader = THE_DAEMON;
	return true;
}

/* Takes one batch. Returns how many datagrams it had, or -1 if it is locked. */
static int drain_lane(unsigned int index, __u64 now)
{
	struct bus_socket *shared = shared_socket(index);

	if (!lock_lane(index, now))
		return -1;
	udp_receive(wire.sw, shared, wire.sockets[index].fd, &inbox_of_lanes);
	if (inbox_of_lanes.count) {
		shared->caught_at = now;
		set_polled(index, true);
		run_card(&inbox_of_lanes);
	}
	shared->reader = 0;
	return inbox_of_lanes.count;
}

static bool is_polled(unsigned int index, __u64 within, __u64 now)
{
	const struct bus_socket *shared = shared_socket(index);

	return shared->polled_at + within > now;
}

static void serve_lane(unsigned int index)
{
	const __u64 now = card_now();

	if (now >= wire.sockets[index].stay_until &&
	    is_polled(index, POLLING_NS, now)) {
		leave(index);
		return;
	}
	/* Its holder is running, or waits for this processor. */
	if (drain_lane(index, now) >= 0)
		return;
	pthread_mutex_unlock(&wire.mutex);
	nanosleep(&(struct timespec){ .tv_nsec = NAP_NS }, NULL);
	pthread_mutex_lock(&wire.mutex);
	if (!is_polled(index, ABSENT_NS, card_now()))
		leave(index);
}

/* After a packet has had to wait for the daemon's look. */
static void stay(unsigned int index, __u64 now)
{
	struct wire_socket *lane = &wire.sockets[index];

	if (shared_socket(index)->catches >= WORTHWHILE_CATCHES)
		lane->stay_for = 0;
	else if (lane->stay_for < LONGEST_STAY_NS)
		lane->stay_for = 4 * lane->stay_for ?: SHORTEST_STAY_NS;
	lane->stay_until = now + lane->stay_for;
}

static void look_at(unsigned int index, __u64 now)
{
	struct wire_socket *lane = &wire.sockets[index];
	int missed = 0;

	if (!shared_socket(index)->cookie) {
		polled_lanes &= ~(1ULL << index);
		return;
	}
	if (lane->is_left && !is_polled(index, ABSENT_NS, now)) {
		missed = drain_lane(index, now);
		if (missed > 0)
			stay(index, now);
		if (missed >= 0)
			come_back(index);
	}
	if (missed >= 0 && shared_socket(index)->caught_at + IDLE_NS < now) {
		come_back(index);
		set_polled(index, false);
	}
}

/* Returns how long the thread may sleep, in milliseconds. */
static int look_at_lanes(void)
{
	static __u64 last_look;
	const __u64 now = card_now();
	int sleep = polled_lanes ? (int)(IDLE_NS / NS_PER_MS) : -1;

	if (now - last_look >= NS_PER_MS) {
		last_look = now;
		for (__u64 left = polled_lanes; left; left &= left - 1)
			look_at(__builtin_ctzll(left), now);
	}
	for (__u64 left = polled_lanes; left; left &= left - 1)
		if (wire.sockets[__builtin_ctzll(left)].is_left)
			sleep = 1;
	return sleep;
}

/* A DREQ must not overtake the last message or ACK of its connection. */
static void drain_lanes_of(unsigned int main)
{
	for (unsigned int i = 0; i < BUS_SOCKETS; i++) {
		const struct wire_socket *lane = &wire.sockets[i];
		const __u64 start = card_now();
		int count = 1;

		for (unsigned int batches = 0;
		     count && batches < MOST_BATCHES &&
		     shared_socket(i)->cookie && lane->place &&
		     lane->main == main;
		     batches += count > 0) {
			count = drain_lane(i, card_now());
			if (count < 0 && card_now() > start + NS_PER_MS)
				break;
		}
	}
}

static bool has_mad(void)
{
	for (unsigned int i = 0; i < inbox.count; i++)
		if (card_datagram_qpn(&inbox.datagrams[i]) == MFHCA_QP1)
			return true;
	return false;
}

static void drain_main(unsigned int index)
{
	udp_receive(wire.sw, shared_socket(index), wire.sockets[index].fd,
		    &inbox);
	if (has_mad())
		drain_lanes_of(index);
	run_card(&inbox);
}

/*
 * A QP gets its lane once it has had a packet. The lane stays locked until the
 * main socket is empty, so that no later packet overtakes one that is there.
 */
static void serve_main(unsigned int index)
{
	const struct bus_socket *shared = shared_socket(index);
	__u64 new_lanes = 0;

	drain_main(index);
	for (unsigned int i = 0; i < inbox.count && shared->cookie; i++) {
		const __u32 qpn = card_datagram_qpn(&inbox.datagrams[i]);
		const int lane = lane_for(index, qpn);

		if (lane < 0 ||
		    (!(new_lanes >> lane & 1) && !lock_lane(lane, card_now())))
			continue;
		new_lanes |= 1ULL << lane;
		steer(lane, qpn);
	}
	for (unsigned int batches = 0; new_lanes && inbox.count &&
				       shared->cookie && batches < MOST_BATCHES;
	     batches++) {
		udp_receive(wire.sw, shared_socket(index),
			    wire.sockets[index].fd, &inbox);
		run_card(&inbox);
	}
	for (; new_lanes; new_lanes &= new_lanes - 1)
		shared_socket(__builtin_ctzll(new_lanes))->reader = 0;
}

static void serve(unsigned int number)
{
	if (number >= WIRE_FIRST_GROUP) {
		if (group_receive(number, &inbox))
			run_card(&inbox);
	} else if (!shared_socket(number)->cookie) {
		/* It has been closed since the event. */
	} else if (wire.sockets[number].place) {
		serve_lane(number);
	} else {
		serve_main(number);
	}
}

void *receiver_run(void *unused)
{
	struct epoll_event events[BUS_SOCKETS];
	bool is_stopping = false;
	int sleep = -1;

	/* The daemon's other threads must not take its locks for their own. */
	card_thread.holder = (CARD_THREADS - 1) << CARD_THREAD_SHIFT;
	/* Its naps are far shorter than the usual slack of 50 us. */
	prctl(PR_SET_TIMERSLACK, 1);
	while (!is_stopping) {
		const int count =
			epoll_wait(wire.epoll, events, BUS_SOCKETS, sleep);

		pthread_mutex_lock(&wire.mutex);
		for (int i = 0; i < count; i++) {
			if (events[i].data.u32 == WIRE_STOP)
				is_stopping = true;
			else
				serve(events[i].data.u32);
		}
		sleep = look_at_lanes();
		pthread_mutex_unlock(&wire.mutex);
	}
	return NULL;
}
