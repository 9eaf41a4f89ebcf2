// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "common.h"

/* Reading the clock for each round trip would cost as much as a fast one. */
#define TRIPS_A_SAMPLE 16

static cpu_set_t given;

int run_mode(const struct mode *modes, int argc, char **argv)
{
	require(!sched_getaffinity(0, sizeof(given), &given));
	for (const struct mode *mode = modes; argc == 4 && mode->name; mode++) {
		if (strcmp(mode->name, argv[1]) != 0)
			continue;
		mode->run(strtoul(argv[2], NULL, 0), strtoul(argv[3], NULL, 0));
		return 0;
	}
	fprintf(stderr, "usage: %s MODE SIZE COUNT\nmodes:", argv[0]);
	for (; modes->name; modes++)
		fprintf(stderr, " %s", modes->name);
	fputc('\n', stderr);
	return 2;
}

double seconds(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

void *map_buffer(size_t size, bool shared)
{
	int fd = shared ? memfd_create("buffer", MFD_CLOEXEC) : -1;
	void *buffer;

	require(!shared || !ftruncate(fd, size));
	buffer = mmap(NULL, size, PROT_READ | PROT_WRITE,
		      shared ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS, fd, 0);
	require(buffer != MAP_FAILED);
	return memset(buffer, 0, size);
}

void pin(unsigned int n)
{
	cpu_set_t one;
	int cpu = 0;

	for (n %= CPU_COUNT(&given); !CPU_ISSET(cpu, &given) || n--;)
		cpu++;
	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	require(!sched_setaffinity(0, sizeof(one), &one));
}

struct peer split(void)
{
	int sockets[2];
	pid_t child;

	require(!socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets));
	child = fork();
	require(child >= 0);
	close(sockets[!child]);
	if (!child)
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	else /* Yama keeps a child out of its parent. */
		prctl(PR_SET_PTRACER, child);
	pin(!child);
	return (struct peer){ child ?: getppid(), !child, sockets[!!child] };
}

void exchange(const struct peer *peer, void *data, size_t size)
{
	require(write(peer->socket, data, size) == (ssize_t)size);
	require(read(peer->socket, data, size) == (ssize_t)size);
}

static int compare(const void *one, const void *other)
{
	double difference = *(const double *)one - *(const double *)other;

	return (difference > 0) - (difference < 0);
}

void ping_pong(const struct peer *peer, const volatile uint64_t *word,
	       void (*tell)(uint64_t value), void (*poll)(void),
	       unsigned long count)
{
	size_t samples = count / TRIPS_A_SAMPLE + 1;
	double *taken = calloc(samples, sizeof(*taken));
	uint64_t value = 0;

	require(taken);
	exchange(peer, &value, sizeof(value));
	for (size_t i = 0; i < samples; i++) {
		taken[i] = -now();
		for (int trip = 0; trip < TRIPS_A_SAMPLE; trip++) {
			value++;
			if (!peer->is_child)
				tell(value);
			while (*word != value)
				if (poll)
					poll();
			if (peer->is_child)
				tell(value);
		}
		taken[i] += now();
	}
	exchange(peer, &value, sizeof(value));
	qsort(taken, samples, sizeof(*taken), compare);
	if (!peer->is_child)
		printf("%.4f\n", taken[samples / 2] * 1e6 / TRIPS_A_SAMPLE / 2);
	free(taken);
}
