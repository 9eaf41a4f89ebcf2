// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Each capture has a thread, so that a slow file holds up only its own tap. */
#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "capture.h"
#include "card/capture.h"
#include "internal.h"
#include "wire/udp.h"

/* At its end, a capture waits so long for a reader that takes nothing. */
#define PATIENCE_MS 5000
/* Then it has had all that was in the ring. Other runs' traffic may go on. */
#define LAST_BATCHES 64

struct capture {
	LIST_ENTRY(capture) link;
	struct card_switch *sw;
	struct card_wire crc;
	__u32 run;
	int tap, file, complaints;
	atomic_bool is_ending;
	pthread_t thread;
	off_t whole; /* the size of the file, up to its last whole record */
	char batch[64 * CARD_LARGEST_RECORD];
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, capture) captures;

/* Empties a file, or keeps a pipe from blocking. Returns why not, or NULL. */
static const char *prepare(int fd)
{
	struct stat status;

	if (fstat(fd, &status))
		return strerror(errno);
	if (!S_ISREG(status.st_mode))
		return fcntl(fd, F_SETFL, O_NONBLOCK) ? strerror(errno) : NULL;
	if (flock(fd, LOCK_EX | LOCK_NB))
		return "another capture is writing it";
	return ftruncate(fd, 0) ? strerror(errno) : NULL;
}

int capture_open(const char *path)
{
	const char *fault;
	int fd;

	if (!path)
		return -1;
	fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
	fault = fd < 0 ? strerror(errno) : prepare(fd);
	if (!fault)
		return fd;
	complain("nothing is captured, as %s cannot be written: %s", path,
		 fault);
	if (fd >= 0)
		close(fd);
	return -1;
}

/* Returns 0 or a positive errno. */
static int write_batch(struct capture *capture, size_t size)
{
	struct pollfd room = { .fd = capture->file, .events = POLLOUT };

	for (size_t done = 0; done < size;) {
		const ssize_t part = write(capture->file, capture->batch + done,
					   size - done);

		if (part >= 0)
			done += part;
		else if (errno != EAGAIN)
			return errno;
		else if (!poll(&room, 1, PATIENCE_MS) && capture->is_ending)
			return ETIMEDOUT;
	}
	capture->whole += size;
	return 0;
}

static size_t fill_batch(struct capture *capture)
{
	size_t size = 0, more = 1;

	while (more && size + CARD_LARGEST_RECORD <= sizeof(capture->batch)) {
		more = card_tap_read(capture->sw, capture->tap, &capture->crc,
				     capture->batch + size);
		size += more;
	}
	return size;
}

static void *write_file(void *argument)
{
	struct capture *capture = argument;
	int error = write_batch(capture,
				card_tap_header(capture->sw, capture->batch));
	unsigned long long missed;

	for (int left = LAST_BATCHES; !error && left;) {
		const bool is_ending = capture->is_ending;
		const size_t size = fill_batch(capture);

		error = write_batch(capture, size);
		if (is_ending)
			left = size ? left - 1 : 0;
		else if (!size)
			card_tap_await(capture->sw, capture->tap);
	}
	pthread_mutex_lock(&mutex);
	missed = card_tap_close(capture->sw, capture->tap);
	capture->tap = -1;
	pthread_mutex_unlock(&mutex);

	/* Wireshark calls a file that ends within a record damaged. */
	if (error)
		(void)!ftruncate(capture->file, capture->whole);
	if (error)
		dprintf(capture->complaints,
			"mfhca: the capture stops here, as its file cannot be written: %s\n",
			error == ETIMEDOUT ? "nobody reads it" :
					     strerror(error));
	else if (missed)
		dprintf(capture->complaints,
			"mfhca: the capture lacks %llu packets, as its file took them too slowly\n",
			missed);
	close(capture->file);
	close(capture->complaints);
	return NULL;
}

/* Returns what has gone wrong, or NULL. */
static const char *start(struct capture *capture)
{
	int error;

	if (!udp_load_crc(&capture->crc))
		return "libdeflate.so.0 cannot be loaded";
	capture->tap = card_tap_open(capture->sw);
	if (capture->tap < 0)
		return "the fabric has as many captures as it can have";
	pthread_mutex_lock(&mutex);
	error = pthread_create(&capture->thread, NULL, write_file, capture);
	if (error)
		card_tap_close(capture->sw, capture->tap);
	else
		LIST_INSERT_HEAD(&captures, capture, link);
	pthread_mutex_unlock(&mutex);
	return error ? strerror(error) : NULL;
}

void capture_start(struct card_switch *sw, __u32 run, int file, int complaints)
{
	struct capture *capture = calloc(1, sizeof(*capture));
	const char *fault = strerror(ENOMEM);

	if (capture) {
		capture->sw = sw;
		capture->run = run;
		capture->file = file;
		capture->complaints = complaints;
		fault = start(capture);
	}
	if (!fault)
		return;
	dprintf(complaints, "mfhca: nothing is captured: %s\n", fault);
	close(file);
	close(complaints);
	free(capture);
}

void capture_for_server(struct card_switch *sw, int file)
{
	if (file >= 0)
		capture_start(sw, 0, file,
			      fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0));
}

void capture_end(__u32 run)
{
	struct capture *capture;

	pthread_mutex_lock(&mutex);
	LIST_FOREACH(capture, &captures, link)
		if (capture->run == run)
			break;
	if (capture) {
		LIST_REMOVE(capture, link);
		capture->is_ending = true;
		if (capture->tap >= 0)
			card_tap_wake(capture->sw, capture->tap);
	}
	pthread_mutex_unlock(&mutex);
	if (!capture)
		return;
	pthread_join(capture->thread, NULL);
	free(capture);
}
