// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * An MPI job that checks what it receives, from eager to rendezvous sizes:
 * messages, collectives, and one-sided transfers and atomics.
 */
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LARGEST	      (1 << 18)
#define TICKETS	      40
#define LOCKED_ROUNDS 8

static int rank, ranks, next, previous;
static int *out, *in;

/* Differs for every sender, receiver and position. */
static int value(int from, int to, int index)
{
	return (index * ranks + from) * ranks + to;
}

static void check(const char *what, int got, int expected)
{
	if (got == expected)
		return;
	fprintf(stderr, "rank %d, %s: %d, not %d\n", rank, what, got, expected);
	MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

static void point_to_point(int count)
{
	for (int i = 0; i < count; i++)
		out[i] = value(rank, next, i);
	MPI_Sendrecv(out, count, MPI_INT, next, 0, in, count, MPI_INT, previous,
		     0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	for (int i = 0; i < count; i++)
		check("point-to-point", in[i], value(previous, rank, i));
}

static void all_reduce(int count)
{
	for (int i = 0; i < count; i++)
		out[i] = rank + i;
	MPI_Allreduce(out, in, count, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	for (int i = 0; i < count; i++)
		check("all-reduce", in[i], ranks * (ranks - 1) / 2 + ranks * i);
}

static void all_to_all(int count)
{
	for (int i = 0; i < ranks * count; i++)
		out[i] = value(rank, i / count, i % count);
	MPI_Alltoall(out, count, MPI_INT, in, count, MPI_INT, MPI_COMM_WORLD);
	for (int i = 0; i < ranks * count; i++)
		check("all-to-all", in[i], value(i / count, rank, i % count));
}

/* The window is over in[]. */
static void put_and_get(MPI_Win window, int count)
{
	for (int i = 0; i < count; i++) {
		out[i] = value(rank, next, i);
		in[i] = -1;
	}
	MPI_Win_fence(MPI_MODE_NOPRECEDE, window);
	MPI_Put(out, count, MPI_INT, next, 0, count, MPI_INT, window);
	MPI_Win_fence(0, window);
	for (int i = 0; i < count; i++)
		check("put", in[i], value(previous, rank, i));

	MPI_Get(out, count, MPI_INT, previous, 0, count, MPI_INT, window);
	MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
	for (int i = 0; i < count; i++)
		check("get", out[i],
		      value((previous + ranks - 1) % ranks, previous, i));
}

/* All draw tickets from rank 0. None may be drawn twice, or left out. */
static void fetch_and_add(MPI_Win window)
{
	const int64_t one = 1;
	int64_t ticket;

	memset(out, 0, sizeof(*out) * ranks * TICKETS);
	MPI_Win_lock_all(0, window);
	for (int i = 0; i < TICKETS; i++) {
		MPI_Fetch_and_op(&one, &ticket, MPI_INT64_T, 0, 0, MPI_SUM,
				 window);
		MPI_Win_flush(0, window);
		check("a ticket's validity",
		      ticket >= 0 && ticket < (int64_t)ranks * TICKETS, 1);
		out[ticket]++;
	}
	MPI_Win_unlock_all(window);
	MPI_Allreduce(out, in, ranks * TICKETS, MPI_INT, MPI_SUM,
		      MPI_COMM_WORLD);
	for (int i = 0; i < ranks * TICKETS; i++)
		check("a ticket's holders", in[i], 1);
}

static void accumulate_under_lock(MPI_Win window)
{
	const int64_t share = rank + 1;
	int64_t sum;

	for (int i = 0; i < LOCKED_ROUNDS; i++) {
		MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
		MPI_Accumulate(&share, 1, MPI_INT64_T, 0, 1, 1, MPI_INT64_T,
			       MPI_SUM, window);
		MPI_Win_unlock(0, window);
	}
	MPI_Barrier(MPI_COMM_WORLD);
	MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window);
	MPI_Get(&sum, 1, MPI_INT64_T, 0, 1, 1, MPI_INT64_T, window);
	MPI_Win_unlock(0, window);
	check("accumulate", (int)sum, LOCKED_ROUNDS * ranks * (ranks + 1) / 2);
}

static void one_sided_transfers(void)
{
	MPI_Win window;

	MPI_Win_create(in, sizeof(*in) * LARGEST, sizeof(*in), MPI_INFO_NULL,
		       MPI_COMM_WORLD, &window);
	for (int count = 1; count <= LARGEST; count *= 64)
		put_and_get(window, count);
	MPI_Win_free(&window);
}

static void one_sided_atomics(void)
{
	static int64_t counters[2];
	MPI_Win window;

	MPI_Win_create(counters, sizeof(counters), sizeof(*counters),
		       MPI_INFO_NULL, MPI_COMM_WORLD, &window);
	fetch_and_add(window);
	accumulate_under_lock(window);
	MPI_Win_free(&window);
}

int main(int argc, char **argv)
{
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	next = (rank + 1) % ranks;
	previous = (rank + ranks - 1) % ranks;
	out = calloc((size_t)ranks * LARGEST, sizeof(*out));
	in = calloc((size_t)ranks * LARGEST, sizeof(*in));
	if (!out || !in)
		return MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);

	for (int count = 1; count <= LARGEST; count *= 64) {
		point_to_point(count);
		all_reduce(count);
		all_to_all(count);
	}
	if (argc > 1 && !strcmp(argv[1], "--atomics-first")) {
		one_sided_atomics();
		one_sided_transfers();
	} else {
		one_sided_transfers();
		one_sided_atomics();
	}
	printf("rank %d of %d is right\n", rank, ranks);
	MPI_Finalize();
	return EXIT_SUCCESS;
}
