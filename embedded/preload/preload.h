/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * The library that makes the devices appear in a program. Its hooks pass on to
 * the C library all that is not about them.
 */
#ifndef MFHCA_EMBEDDED_PRELOAD_PRELOAD_H
#define MFHCA_EMBEDDED_PRELOAD_PRELOAD_H

#include <dlfcn.h>

#include "protocol.h"

#define EXPORT __attribute__((visibility("default")))

/* The C library's own function. */
#define REAL(name)                                                        \
	({                                                                \
		static typeof(&(name)) real;                              \
		typeof(&(name)) found =                                   \
			__atomic_load_n(&real, __ATOMIC_RELAXED);         \
		if (!found) {                                             \
			found = dlsym(RTLD_NEXT, #name);                  \
			__atomic_store_n(&real, found, __ATOMIC_RELAXED); \
		}                                                         \
		found;                                                    \
	})

/* This process's place in the fabric. */
struct session {
	struct bus bus;
	struct card_switch *sw;
	/* False until the first request, and again in a forked child. */
	bool joined;
};

extern struct session session;

/* session.c. The directory is NULL outside `mfhca run`. */
const char *session_directory(void);
/*
 * Returns 0 or a positive errno. With no @message it only joins. The descriptor
 * @given, or -1, goes with the request, and *@fd gets the reply's, or -1.
 */
int session_call(struct message *message, int given, int *fd);

/* device.c */
/* Returns the node, and the file's id; or -1 if @fd is no open device. */
int device_identify(int fd, __u64 *file);
int device_open(unsigned int node, int flags);
/* Has @message name the file of @fd. Returns false if that is not open. */
bool name_descriptor(struct message *message, int fd);

/* uverbs.c, cm.c. @message has what was written. 0 or a positive errno. */
int uverbs_command(struct message *message);
int cm_command(struct message *message, int fd);

/* maps.c. The PROT_ bits that all of a range has. */
unsigned int range_protection(unsigned long start, unsigned long length);

#endif
