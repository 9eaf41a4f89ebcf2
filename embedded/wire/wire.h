/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * The wire, in the daemon: its sockets, and a thread that serves them. An int
 * is zero, a descriptor or a negative errno.
 */
#ifndef MFHCA_EMBEDDED_WIRE_WIRE_H
#define MFHCA_EMBEDDED_WIRE_WIRE_H

struct fabric;

/* If it is 0, each packet is sent by a call of its own. */
#define SEGMENTATION_VARIABLE "MFHCA_UDP_SEGMENT"

/*
 * Puts the first card's first port on the wire. @announce explains something to
 * every process. Gives -ELIBACC if libdeflate cannot be loaded.
 */
int wire_start(struct fabric *fabric, void (*announce)(const char *line));
void wire_stop(void);

/* Binds port 4791 of a GID's address. Gives -EADDRINUSE if another has it. */
int wire_add_address(const void *gid, unsigned int ifindex);
void wire_remove_address(const void *gid);

/* A new descriptor of one of the fabric's sockets, for a process. */
int wire_lend(unsigned int index);

#endif
