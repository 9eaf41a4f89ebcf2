// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * What plain sockets can do between two network namespaces: this process's, and
 * the one that is open as its standard input. Each has an interface eth0.
 */
#include <net/if.h>
#include <netinet/in.h>
#include <pthread.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "common.h"

static struct peer peer;
static int fd;
static struct sockaddr_in remote;
static volatile uint64_t word;
static size_t datagram_size;

/* Forks. Each process gets a bound socket, and the address of the other's. */
static void open_sockets(int type)
{
	struct ifreq request = { .ifr_name = "eth0" };
	socklen_t size = sizeof(remote);

	peer = split();
	require(!peer.is_child || !setns(STDIN_FILENO, CLONE_NEWNET));
	fd = socket(AF_INET, type, 0);
	require(fd >= 0);
	require(!ioctl(fd, SIOCGIFADDR, &request));
	require(!bind(fd, &request.ifr_addr, size));
	require(!getsockname(fd, (struct sockaddr *)&remote, &size));
	require(type != SOCK_STREAM || !peer.is_child || !listen(fd, 1));
	exchange(&peer, &remote, sizeof(remote));
}

static void tell(uint64_t value)
{
	static uint64_t datagram[128];

	require(datagram_size <= sizeof(datagram));
	datagram[0] = value;
	require(sendto(fd, datagram, datagram_size, 0,
		       (struct sockaddr *)&remote, sizeof(remote)) > 0);
}

static void receive(int flags)
{
	uint64_t datagram[128];

	if (recv(fd, datagram, sizeof(datagram), flags) > 0)
		word = datagram[0];
}

static void poll_socket(void)
{
	receive(MSG_DONTWAIT);
}

static void polled_ping_pong(size_t size, unsigned long count)
{
	datagram_size = size;
	open_sockets(SOCK_DGRAM);
	ping_pong(&peer, &word, tell, poll_socket, count);
}

static void *serve(void *unused)
{
	for (;;)
		receive(0);
	return NULL;
}

/* The thread that sleeps may run on any processor, as a daemon may. */
static void served_ping_pong(size_t size, unsigned long count)
{
	pthread_t server;
	cpu_set_t all;

	require(!sched_getaffinity(0, sizeof(all), &all));
	datagram_size = size;
	open_sockets(SOCK_DGRAM);
	require(!pthread_create(&server, NULL, serve, NULL));
	require(!pthread_setaffinity_np(server, sizeof(all), &all));
	ping_pong(&peer, &word, tell, NULL, count);
}

/* Prints messages per second. */
static void stream(size_t size, unsigned long count)
{
	char *buffer = map_buffer(size, false);
	double start;

	open_sockets(SOCK_STREAM);
	if (peer.is_child)
		fd = accept(fd, NULL, NULL);
	else
		require(!connect(fd, (struct sockaddr *)&remote,
				 sizeof(remote)));
	exchange(&peer, buffer, 1);
	start = now();
	for (unsigned long i = 0; i < count; i++)
		require((peer.is_child ?
				 recv(fd, buffer, size, MSG_WAITALL) :
				 send(fd, buffer, size, 0)) == (ssize_t)size);
	exchange(&peer, buffer, 1);
	if (!peer.is_child)
		printf("%.1f\n", count / (now() - start));
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "polled-ping-pong", polled_ping_pong },
		{ "served-ping-pong", served_ping_pong },
		{ "stream", stream },
		{},
	};

	return run_mode(modes, argc, argv);
}
