// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Open issm files. While a port's is open, that port has a subnet manager. */
#include <stdlib.h>

#include "internal.h"
#include "mad/mad.h"
#include "mad/worker.h"

struct issm_file {
	struct open_file open;
	struct issm_file **holder;
	struct ib_device *device;
	u32 port;
};

/* mad_lock() guards them. */
static struct issm_file *holders[NODE_LAST + 1 - NODE_ISSM];

static void release_locked(struct issm_file *file)
{
	if (*file->holder != file)
		return;
	mad_mark_manager(file->device, file->port, false);
	*file->holder = NULL;
}

static void release(struct open_file *open)
{
	mad_lock();
	release_locked(container_of(open, struct issm_file, open));
	mad_unlock();
}

void issm_files_disassociate(const struct ib_device *device)
{
	for (size_t i = 0; i < ARRAY_SIZE(holders); i++)
		if (holders[i] && holders[i]->device == device)
			release_locked(holders[i]);
}

static int serve(struct open_file *open, struct request *request)
{
	return request->message.type == REQUEST_UMAD_IOCTL ? -ENOTTY : -EINVAL;
}

static int hold(struct issm_file *file, unsigned int node, struct host *host)
{
	static const struct open_file_ops ops = { .serve = serve,
						  .release = release };
	struct issm_file *other = *file->holder;
	int fd;

	if (file->device->is_removed)
		return -ENOENT;
	/* In a kernel, the port is free by the time that close() returns. */
	if (other && !open_file_is_closed(&other->open))
		return -EAGAIN;
	*file->holder = file;
	fd = mad_mark_manager(file->device, file->port, true) ?:
		     open_file_start(&file->open, &ops, node, host);
	if (fd < 0)
		release_locked(file);
	return fd;
}

int issm_file_open(struct ib_device *device, u32 port, unsigned int node,
		   struct host *host)
{
	struct issm_file *file = malloc(sizeof(*file));
	int fd;

	if (!file)
		return -ENOMEM;
	*file = (struct issm_file){ .holder = &holders[node - NODE_ISSM],
				    .device = device,
				    .port = port };
	mad_lock();
	fd = hold(file, node, host);
	mad_unlock();
	if (fd < 0)
		free(file);
	return fd;
}
