// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Open umad files. A program holds the reading end of a pipe for each, which
 * has one byte in it while MADs wait.
 */
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "internal.h"
#include "mad/umad.h"

struct mad_file {
	struct open_file open;
	LIST_ENTRY(mad_file) link;
	const struct ib_device *device;
	struct umad_file
		*umad; /* NULL once it is closed, or its card is gone */
};

/* Held through each request, as one may release any other file. */
static pthread_mutex_t files_mutex = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, mad_file) files;

static void set_readable(void *cookie, bool readable)
{
	struct open_file *open = cookie;
	int unread;

	if (!readable || ioctl(open->watch.fd, FIONREAD, &unread) || !unread)
		open_file_set_readable(open, readable);
}

static void release_locked(struct mad_file *file)
{
	if (!file->umad)
		return;
	umad_close(file->umad);
	file->umad = NULL;
	LIST_REMOVE(file, link);
}

static void release(struct open_file *open)
{
	pthread_mutex_lock(&files_mutex);
	release_locked(container_of(open, struct mad_file, open));
	pthread_mutex_unlock(&files_mutex);
}

void umad_files_disassociate(const struct ib_device *device)
{
	pthread_mutex_lock(&files_mutex);
	for (struct mad_file *file = LIST_FIRST(&files), *next; file;
	     file = next) {
		next = LIST_NEXT(file, link);
		if (file->device != device)
			continue;
		release_locked(file);
		set_readable(&file->open, true);
	}
	pthread_mutex_unlock(&files_mutex);
}

/* In a kernel, an agent's methods are free by the time that close() returns. */
static void release_closed_files(const struct mad_file *but)
{
	for (struct mad_file *file = LIST_FIRST(&files), *next; file;
	     file = next) {
		next = LIST_NEXT(file, link);
		if (file != but && open_file_is_closed(&file->open))
			release_locked(file);
	}
}

static int run_ioctl(struct mad_file *file, struct message *message)
{
	if (message->size != _IOC_SIZE(message->value))
		return -ENOTTY;
	release_closed_files(file);
	return umad_ioctl(file->umad, message->value, message->payload);
}

static int write_from_file(struct umad_file *umad, int fd)
{
	struct stat status;
	void *bytes;
	int err;

	if (fstat(fd, &status))
		return -errno;
	bytes = malloc(status.st_size);
	if (!bytes)
		return -ENOMEM;
	err = pread(fd, bytes, status.st_size, 0) == status.st_size ?
		      umad_write(umad, bytes, status.st_size) :
		      -ENOMEM;
	free(bytes);
	return err;
}

static int run_write(struct umad_file *umad, struct request *request)
{
	const size_t size = request->message.size;

	request->message.size = 0;
	return request->given.count ?
		       write_from_file(umad, request->given.fds[0]) :
		       umad_write(umad, request->message.payload, size);
}

/* The reply's value is the size. */
static int copy_out(void *to, const void *bytes, size_t size)
{
	struct request *request = to;
	struct message *message = &request->message;

	message->value = size;
	if (size <= sizeof(message->payload)) {
		memcpy(message->payload, bytes, size);
		message->size = size;
		return 0;
	}
	if (!request->given.count)
		return -EMSGSIZE;
	return pwrite(request->given.fds[0], bytes, size, 0) == (ssize_t)size ?
		       0 :
		       -ENOMEM;
}

static int serve_locked(struct mad_file *file, struct request *request)
{
	struct message *message = &request->message;

	switch (message->type) {
	case REQUEST_COMMAND:
		return run_write(file->umad, request);
	case REQUEST_UMAD_READ:
		return umad_read(file->umad, message->value, copy_out, request);
	case REQUEST_UMAD_IOCTL:
		return run_ioctl(file, message);
	default:
		return -EINVAL;
	}
}

static int serve(struct open_file *open, struct request *request)
{
	struct mad_file *file = container_of(open, struct mad_file, open);
	int err;

	/* The QP0s that a first agent brings about are the driver's own. */
	card_caller = (struct card_caller){};
	pthread_mutex_lock(&files_mutex);
	err = file->umad ? serve_locked(file, request) : -EIO;
	/* One whose card is gone keeps waking whoever waits for it. */
	if (!file->umad)
		set_readable(open, true);
	pthread_mutex_unlock(&files_mutex);
	return err;
}

static int open_umad(struct ib_device *device, u32 port, unsigned int node,
		     struct host *host)
{
	static const struct open_file_ops ops = { .serve = serve,
						  .release = release };
	struct mad_file *file = malloc(sizeof(*file));
	int fd = -ENOMEM;

	if (!file)
		return fd;
	file->umad = umad_open(device, port, set_readable, &file->open);
	if (!file->umad)
		goto err_free;
	file->device = device;
	pthread_mutex_lock(&files_mutex);
	fd = READ_ONCE(device->is_removed) ?
		     -ENOENT :
		     open_file_start(&file->open, &ops, node, host);
	if (fd >= 0)
		LIST_INSERT_HEAD(&files, file, link);
	pthread_mutex_unlock(&files_mutex);
	if (fd >= 0)
		return fd;

	umad_close(file->umad);
err_free:
	free(file);
	return fd;
}

int umad_file_open(const struct daemon *daemon, unsigned int node,
		   struct host *host)
{
	const struct fabric_options *options = &daemon->config->options;
	const unsigned int index =
		node - (node >= NODE_ISSM ? NODE_ISSM : NODE_UMAD);
	const unsigned int card = index / options->ports;
	const u32 port = index % options->ports + 1;

	if (card >= options->cards)
		return -ENOENT;
	if (node < NODE_ISSM)
		return open_umad(daemon->devices[card], port, node, host);
	if (options->link == LINK_ETHERNET)
		return -ENOENT;
	return issm_file_open(daemon->devices[card], port, node, host);
}
