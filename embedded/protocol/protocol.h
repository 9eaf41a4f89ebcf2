/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Messages between a fabric's daemon and its clients, over a SOCK_SEQPACKET
 * socket. Each request gets one reply.
 */
#ifndef MFHCA_EMBEDDED_PROTOCOL_PROTOCOL_H
#define MFHCA_EMBEDDED_PROTOCOL_PROTOCOL_H

#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>
#include <sys/un.h>

/* Tells the preload library where the fabric's socket and files are. */
#define FABRIC_DIRECTORY_VARIABLE "MFHCA_FABRIC_DIR"

/* The device numbers of Linux's own uverbs nodes. */
#define UVERBS_MAJOR	   231
#define UVERBS_FIRST_MINOR 192

/*
 * An open device is the reading end of a pipe. The daemon sees its last close,
 * as a kernel would, however it was duplicated or inherited; and a write() to
 * it fails, so the hook looks only at writes that have failed. The pipe's
 * modification time marks it: these seconds, and the card as nanoseconds.
 */
#define DEVICE_FILE_MARK 0x6d666863

#define DEVICE_NAME_SIZE 48
#define MESSAGE_PAYLOAD	 512
#define MESSAGE_FDS	 2

/* In a lease, zero or empty stands for an option that was not given. */
struct fabric_options {
	__u16 pci_device;
	__u16 cards;
	char name[DEVICE_NAME_SIZE]; /* of the first device */
};

enum request_type {
	/* Keeps the daemon while the socket is open or its process lives. */
	REQUEST_LEASE,
	/* value: the guard page. Gives a space, the memory and the wake-up. */
	REQUEST_JOIN,
	/* value: the card. Gives a device file. */
	REQUEST_OPEN,
	/* The payload is a uverbs write; see struct command_extras. */
	REQUEST_COMMAND,
	/* Gives the UAR. */
	REQUEST_ATTACH,
	/* value: the size. Gives an offset into the shared memory. */
	REQUEST_ALLOC,
	/* value: that offset. */
	REQUEST_FREE,
	/* If the file has been closed, returns once its objects are gone. */
	REQUEST_SYNC,
};

struct message {
	/* Both ends share the card's state, so they must be of one build. */
	__u64 build;
	__u32 type;
	__s32 error; /* a positive errno, in a reply */
	__u64 file; /* the inode number of a device file */
	__u64 value;

	/* What a kernel would know of the process that writes a command. */
	struct command_extras {
		__u64 shared_memory; /* where it has that mapped */
		__u64 channel; /* the inode number of CREATE_CQ's channel */
		__u32 protection; /* of all the pages that REG_MR names */
	} extras;

	__u32 size;
	union {
		__u64 payload[MESSAGE_PAYLOAD / sizeof(__u64)];
		struct fabric_options options;
	};
};

/* The descriptors that go with a reply. */
struct message_fds {
	unsigned int count;
	int fds[MESSAGE_FDS];
};

/* All of these return 0, or a descriptor, or a negative errno. */
int protocol_listen(int directory);
int protocol_connect(const char *directory);
int protocol_send(int socket, struct message *message,
		  const struct message_fds *fds);
/* -EPIPE at the end, and -EPROTO for a message of another build. */
int protocol_receive(int socket, struct message *message,
		     struct message_fds *fds);
/* Replaces the request with its reply, and returns the reply's error too. */
int protocol_call(int socket, struct message *message, struct message_fds *fds);

#endif
