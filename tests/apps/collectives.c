// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* An MPI job that checks what it receives, from eager to rendezvous sizes. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define LARGEST 32768

static int rank, ranks;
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
	int next = (rank + 1) % ranks, previous = (rank + ranks - 1) % ranks;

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

int main(int argc, char **argv)
{
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	out = calloc((size_t)ranks * LARGEST, sizeof(*out));
	in = calloc((size_t)ranks * LARGEST, sizeof(*in));
	if (!out || !in)
		return MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);

	for (int count = 1; count <= LARGEST; count *= 32) {
		point_to_point(count);
		all_reduce(count);
		all_to_all(count);
	}
	printf("rank %d of %d is right\n", rank, ranks);
	MPI_Finalize();
	return EXIT_SUCCESS;
}
