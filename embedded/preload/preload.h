/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * The library that makes the devices appear in a program. Its hooks pass on to
 * the C library all that is not about them.
 */
#ifndef MFHCA_EMBEDDED_PRELOAD_PRELOAD_H
#define MFHCA_EMBEDDED_PRELOAD_PRELOAD_H

#include <alloca.h>
#include <dlfcn.h>
#include <limits.h>
#include <stdint.h>

#include "card/thread.h"
#include "protocol.h"
#include "versions.h"

#define EXPORT	  __attribute__((visibility("default")))
#define LIST(...) __VA_ARGS__

/* Far from where Linux puts anything, and valid with 39-bit addresses too. */
#define REMOTE_LOWEST (1ULL << 36)
#define REMOTE_RANGE  (3ULL << 36)

/* real.c. The linker gathers these into an array. */
struct real {
	void *function;
	const char *name;
	const char *version; /* NULL if the C library has only one */
};

void *real_function(struct real *real);

#define REAL_VERSION(symbol, wanted)                                          \
	({                                                                    \
		static struct real entry __attribute__((                      \
			section("mfhca_reals"), aligned(sizeof(void *)))) = { \
			.name = #symbol, .version = (wanted)                  \
		};                                                            \
		(typeof(&(symbol)))real_function(&entry);                     \
	})

/* The C library's own function. */
#define REAL(symbol) REAL_VERSION(symbol, NULL)

#define HOOK_VERSION(index, sign, version, type, name, parameters, ...) \
	type name##_version_##index parameters;                         \
	EXPORT type name##_version_##index parameters                   \
	{                                                               \
		typeof(&(name)) real = REAL_VERSION(name, version);     \
                                                                        \
		__VA_ARGS__                                             \
	}                                                               \
	__asm__(".symver " #name "_version_" #index ", " #name sign version);

/*
 * A function whose behaviour has changed has several versions in the C library,
 * and a program must get the one that it was built for. This defines a hook for
 * each. The body follows the parameters, and calls that version as real(). The
 * name must be listed in CMakeLists.txt.
 */
#define VERSIONED_HOOK(type, name, ...) \
	VERSIONS_OF_##name(HOOK_VERSION, type, name, __VA_ARGS__)

/* This process's place in the fabric. */
struct session {
	struct bus bus;
	struct card_switch *sw;
	struct bus_identity self;
	/* False until the first request, and again in a forked child. */
	bool joined;
};

extern struct session session;

/* environment.c. The directory is NULL outside `mfhca run`. */
const char *session_directory(void);
/* The run's number, as RUN_VARIABLE has it. */
const char *session_run(void);
/* Whether the run has --private-memory. It allocates nothing. */
bool wants_private_memory(void);
/* Loads the provider for the code at @caller, or says why that cannot be. */
void load_provider(const void *caller);
const char *preload_path(void);

/* redirect.c */
#define SUBTREES 12
/* Holds the path of any directory above a subtree. */
#define PARENT_SIZE 32

/* A quick test, which also holds for a path that may lead out of a subtree. */
bool may_be_ours(const char *path);
/* For a path that is absolute, and has no empty name, dot or dots. */
bool is_ours(const char *path);
/* Returns the number of the first subtree below @directory, or -1. */
int subtree_below(const char *directory, bool directly);
/* @joined has PATH_MAX bytes, and may hold the result. */
const char *redirect(int at, const char *path, char *joined);
/* Whether @path names the fabric's directory, and then /sys or /dev. */
bool is_in_copy(const char *path);
/* Takes the fabric's directory off a path for which is_in_copy() holds. */
bool undo_redirection(char *path);
/*
 * The paths that the kernel has. Both keep errno, and fail if @room is too
 * little.
 */
bool path_of_descriptor(int fd, char *path, size_t room);
bool path_of_directory(int at, const char *name, char *path, size_t room);

/* Takes stack only for a path that may be redirected. */
#define REDIRECT(at, path)                                   \
	do {                                                 \
		if (may_be_ours(path)) {                     \
			char *joined = alloca(PATH_MAX);     \
                                                             \
			(path) = redirect(at, path, joined); \
		}                                            \
	} while (0)

/* status.c. These return a node, or -1. *@file is the id of an open device. */
int device_identify(int fd, __u64 *file);
int node_at(int at, const char *path);

/* session.c */
/*
 * Returns 0 or a positive errno. With no @message it only joins. The descriptor
 * @given, or -1, goes with the request, and *@fd gets the reply's, or -1.
 */
int session_call(struct message *message, int given, int *fd);
/*
 * On a connection of its own, for a caller that holds the engine's locks, which
 * another thread's command may be waiting for. Returns 0 or a negative errno.
 */
int session_call_apart(struct message *message, int given,
		       struct message_fds *fds);
/* A new connection that has become a netlink socket, or a negative errno. */
int session_open_netlink(void);
/* Takes over the door, a socket through which new connections can be made. */
void session_keep_door(int fd);
/*
 * For a process that has become a user who may not enter the fabric's
 * directory. Returns -1, having said why, unless it had joined before.
 */
int session_directory_fd(void);
/* While there are descriptors or pages that no child may get unawares. */
void hold_forks(void);
void allow_forks(void);
void session_leave_in_child(void);
/* For a child that has not asked for a device, and so is told of no failure. */
void session_join_in_child(void);
ino_t inode_of(int fd);

/* interruption.c. Each pair nests, and keeps errno. */
extern atomic_bool cancels_asynchronously;
void defer_cancellation(void);
void resume_cancellation(void);
/* Like a system call: no signal handler runs, and no cancellation acts. */
void hold_interruptions(void);
void allow_interruptions(void);

/* thread.c. Gives this thread its scratch and its number, if it can. */
void equip_thread(void);

/* join.c. Returns 0 or a positive errno. */
int join_fabric(int socket);
/* A new descriptor of one of the wire's sockets, or a negative errno. */
int borrow_socket(unsigned int index);

/* events.c. Returns EIO, which is what Linux says once a device is gone. */
int report_lost_daemon(void);
/* For a new completion channel, or file of asynchronous events. */
void expect_events(int fd);

/* provider_hooks.c. The errno with which a fault rule fails a call, or 0. */
int injected_error(const char *verb, __u32 qpn);

/* device.c */
int device_open(unsigned int node, int flags);
/* Has @message name the file of @fd. Returns false if that is not open. */
bool name_descriptor(struct message *message, int fd);
void add_credentials(struct command_extras *extras);

/* uverbs.c, cm.c. @message has what was written. 0 or a positive errno. */
int uverbs_command(struct message *message, unsigned int card);
int cm_command(struct message *message, int fd);
/* uverbs.c. RDMA_VERBS_IOCTL on any descriptor; it returns as ioctl() does. */
int uverbs_ioctl(int fd, void *header);

/* populate.c. Before Linux 5.14, it refuses only NULL. */
bool can_access(const void *start, size_t size, bool write);

/*
 * netlink.c. For stat(), by which libibverbs checks a device that netlink has
 * named, just before it looks for a provider.
 */
void notice_discovery(const char *path, const void *caller);

/* umad.c, which serves issm too. Once a process has met either, this is set. */
extern atomic_bool uses_umad;
bool is_umad(int fd);
ssize_t umad_read(int fd, void *data, size_t size);
/* These two return 0 or a positive errno. */
int umad_write(struct message *message, const void *data, size_t size);
int umad_ioctl(int fd, unsigned int command, void *argument);

/* populate.c */
void expect_userfaultfd(void);

/* leaks.c. @attr is NULL for a handle that is being destroyed. */
struct ibv_ah;
struct ibv_ah_attr;
void track_address_handle(unsigned int card, const struct ibv_ah *ah,
			  const struct ibv_ah_attr *attr);
void track_channel(unsigned int card, int fd);

/*
 * maps.c. Fills in the protection of a range. If it is all one shared mapping
 * of a file, also returns an O_PATH descriptor of that, and otherwise -1.
 */
int inspect_range(unsigned long start, unsigned long length,
		  struct command_extras *extras);

#endif
