/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Stands in for Linux's ib_umad: a program's agents on one port. Each function
 * takes mad_lock() itself. An int is 0, or the negative errno that Linux gives.
 */
#ifndef MFHCA_EMBEDDED_MAD_UMAD_H
#define MFHCA_EMBEDDED_MAD_UMAD_H

#include <rdma/ib_verbs.h>

struct umad_file;

/*
 * @set_readable is called when the first MAD comes, and after each read.
 * Returns NULL if memory is short.
 */
struct umad_file *umad_open(struct ib_device *device, u32 port,
			    void (*set_readable)(void *cookie, bool readable),
			    void *cookie);
void umad_close(struct umad_file *file);

/* @argument has the size that @command names. */
int umad_ioctl(struct umad_file *file, unsigned int command, void *argument);
int umad_write(struct umad_file *file, const void *bytes, size_t size);
/*
 * Has @copy_out take the next MAD, which stays if that fails. With -ENOSPC it
 * has taken the headers and the first segment. -EAGAIN if none waits.
 */
int umad_read(struct umad_file *file, size_t room,
	      int (*copy_out)(void *to, const void *bytes, size_t size),
	      void *to);

#endif
