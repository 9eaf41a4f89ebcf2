/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Messages between a fabric's daemon and its clients, over a SOCK_SEQPACKET
 * socket. Each request gets one reply.
 */
#ifndef MFHCA_EMBEDDED_PROTOCOL_PROTOCOL_H
#define MFHCA_EMBEDDED_PROTOCOL_PROTOCOL_H

#include <linux/types.h>
#include <stdbool.h>
#include <string.h>
#include <stddef.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/un.h>

#include "bus.h"
#include "card/control.h"
#include "invocation.h"

/* Tells the preload library where the fabric's socket and files are. */
#define FABRIC_DIRECTORY_VARIABLE "MFHCA_FABRIC_DIR"
/* "DESCRIPTOR:INODE" of the lease that a program should have inherited. */
#define LEASE_VARIABLE "MFHCA_LEASE"
/* The number of the run that a process belongs to. */
#define RUN_VARIABLE "MFHCA_RUN"
/* Unless it is empty or 0, every allocation is left to the C library. */
#define PRIVATE_MEMORY_VARIABLE "MFHCA_PRIVATE_MEMORY"

#define PROTOCOL_SOCKET "socket"
#define PRELOAD_FILE	"libmfhca-preload.so"
/* Without this, ASan's runtime refuses to be loaded after another library. */
#define ASAN_OPTION "verify_asan_link_order=0"

/*
 * Whether our entry goes before those that a variable has. Some libraries pass
 * no call on, as tcmalloc does with munmap(); but a sanitizer's runtime that is
 * preloaded must stay first.
 */
static inline bool goes_first(const char *variable, const char *entries)
{
	return !strcmp(variable, "LD_PRELOAD") && !strstr(entries, "san.so") &&
	       !strstr(entries, "libclang_rt.");
}

/* The cards' own PCI domain, which no machine has, and their driver. */
#define PCI_DOMAIN "6d66"
#define PCI_DRIVER "ib_mfhca"

/* The device numbers of Linux's own nodes; it picks rdma_cm's minor freely. */
#define UVERBS_MAJOR	   231
#define UMAD_FIRST_MINOR   0
#define ISSM_FIRST_MINOR   64
#define UVERBS_FIRST_MINOR 192
#define CM_MAJOR	   10
#define CM_MINOR	   121

/* A node below /dev/infiniband is a card's number, or one of these. */
#define NODE_CM CARD_MAX_CARDS
/* Plus the port's number among all of the fabric's, from zero. */
#define NODE_UMAD (NODE_CM + 1)
#define NODE_ISSM (NODE_UMAD + CARD_MAX_CARDS * CARD_PORTS)
#define NODE_LAST (NODE_ISSM + CARD_MAX_CARDS * CARD_PORTS - 1)

static inline dev_t node_number(unsigned int node)
{
	if (node == NODE_CM)
		return makedev(CM_MAJOR, CM_MINOR);
	if (node >= NODE_ISSM)
		return makedev(UVERBS_MAJOR,
			       ISSM_FIRST_MINOR + node - NODE_ISSM);
	if (node >= NODE_UMAD)
		return makedev(UVERBS_MAJOR,
			       UMAD_FIRST_MINOR + node - NODE_UMAD);
	return makedev(UVERBS_MAJOR, UVERBS_FIRST_MINOR + node);
}

/* What a node's pipe holds while there is something to read. No text has it. */
#define READABLE_BYTE 0xf9

/*
 * A node in the fabric's directory is an empty file, whose modification time is
 * this second of 1970, plus the node.
 */
#define NODE_FILE_TIME 0x6d66

/*
 * The pipes and sockets that a program gets bear a mark in their mode, which
 * goes wherever they are duplicated or inherited, and outlasts their use.
 */
enum mark {
	MARK_CHANNEL,
	MARK_EVENTS,
	MARK_SPENT_EVENTS, /* it has given the fatal event */
	MARK_NETLINK,
	/*
	 * Plus the node. An open device is the reading end of a pipe. The
	 * daemon sees its last close, as a kernel would; and a write() to it
	 * fails, so the hook looks only at writes that have failed.
	 */
	MARK_NODE,
};

#define MARKED_MODE (S_ISVTX | S_IRUSR | S_IWUSR)

static inline int set_mark(int fd, enum mark mark)
{
	return fchmod(fd, MARKED_MODE + mark);
}

/* Returns -1 if it has none. */
static inline int mark_of(mode_t mode)
{
	const unsigned int mark = (mode & ALLPERMS) - MARKED_MODE;

	return (S_ISFIFO(mode) || S_ISSOCK(mode)) &&
			       mark <= MARK_NODE + NODE_LAST ?
		       (int)mark :
		       -1;
}

#define DEVICE_NAME_SIZE 48
#define NETDEV_SIZE	 64
#define MESSAGE_PAYLOAD	 1024
#define MESSAGE_FDS	 3

enum fabric_link {
	LINK_INFINIBAND = 1,
	LINK_ETHERNET,
};

/* In a lease, zero or empty stands for an option that was not given. */
struct fabric_options {
	__u16 pci_devices[CARD_MAX_CARDS];
	__u16 cards;
	__u16 ports;
	__u16 link;
	char name[DEVICE_NAME_SIZE]; /* of the first device */
	char netdev[NETDEV_SIZE]; /* an interface, or ADDRESS[%INTERFACE] */
	__u64 netns; /* in a reply: the daemon's network namespace */
};

/*
 * A liveness lock is a descriptor that the daemon gives out, and whose end it
 * sees. A mapping of it will do as well, and no close() takes a mapping away.
 */
enum request_type {
	/*
	 * Gives a liveness lock that keeps the daemon, and the number of a run.
	 * With options, which must suit, that is a new one: the value is its
	 * debug flags, and any descriptor its log. Otherwise the value names
	 * the run.
	 */
	REQUEST_LEASE,
	/* value: a run. Takes its network namespace; see command_extras. */
	REQUEST_NETNS,
	/* Gives what has crossed the cards. */
	REQUEST_TRAFFIC,
	/* value: a run. Takes a file for its capture, and a standard error. */
	REQUEST_CAPTURE,
	/* value: that run. Returns once the file is complete. */
	REQUEST_END_CAPTURE,
	/*
	 * Takes an identity, and the process's memory file or else the errno of
	 * opening it as the value. Gives a space, the shared memory, a liveness
	 * lock whose end is the process's, and the door.
	 */
	REQUEST_JOIN,
	/* value: the size that the named file is about to be cut to. */
	REQUEST_SHRINK,
	/*
	 * value: the caller's pid namespace. After the reply, the connection is
	 * a socket of RDMA netlink, and carries that protocol's messages.
	 */
	REQUEST_NETLINK,

	/* Takes a cable_change with no port: the whole card goes or comes. */
	REQUEST_HOTPLUG,

	/* `mfhca serve` answers the next five too. */
	/* Any descriptor is where its run hears of rules that never fired. */
	REQUEST_ADD_RULE,
	REQUEST_LIST_RULES,
	/* value: an id, or zero for all. */
	REQUEST_CLEAR_RULES,
	REQUEST_PLUG,
	/* Gives a file with the resource dump, as JSON. */
	REQUEST_SHOW,

	/* The rest need the token of a process that has joined. */

	/* value: a space. Gives its memory file. */
	REQUEST_MEMORY_FILE,
	/* value: a share's id. Gives its extent and its file. */
	REQUEST_SHARE,
	/* Takes a bus_access. Gives how many of its bytes the mappings allow.
	 */
	REQUEST_ACCESSIBLE,
	/* value: a bus address. Writes back the file behind its pin. */
	REQUEST_WRITE_BACK,
	/* value: the index of one of the wire's sockets. Gives that. */
	REQUEST_SOCKET,
	/* value: a client. The payload is a line for it, with its NUL. */
	REQUEST_LOG,
	/* Gives the fabric's directory. */
	REQUEST_DIRECTORY,
	/* Gives the first of BUS_PIN_CHUNK numbers. */
	REQUEST_PINS,
	/* value: its run. Takes its standard error. */
	REQUEST_LISTEN,
	/* value: the node. Takes its network namespace; gives a device file. */
	REQUEST_OPEN,
	/* The payload is what was written; see struct command_extras. */
	REQUEST_COMMAND,
	/*
	 * value: the room. Gives a MAD. One that is too long for the payload
	 * gives EMSGSIZE, unless the request has a file to take it. A command
	 * that is too long for the payload comes in a file too.
	 */
	REQUEST_UMAD_READ,
	/* value: the ioctl. Takes and gives its argument. */
	REQUEST_UMAD_IOCTL,
	/* Gives the UAR. */
	REQUEST_ATTACH,
	/* value: the size. Gives an offset into the shared memory. */
	REQUEST_ALLOC,
	/* value: that offset. */
	REQUEST_FREE,
	/* If the file has been closed, returns once its objects are gone. */
	REQUEST_SYNC,
	/* value: a key. Takes an object for the list of leaks. */
	REQUEST_TRACK,
};

#define NO_CARD (~0U)

struct cable_change {
	/* If a fabric has a device of this name, it stands in for the card. */
	char device[2 * DEVICE_NAME_SIZE];
	__u32 card;
	__u32 port;
	__u32 plugged;
};

#define TRACKED_NAME_SIZE 80

struct tracked_object {
	__u32 card;
	char name[TRACKED_NAME_SIZE]; /* empty once it is destroyed */
};

struct message {
	/* Both ends share the card's state, so they must be of one build. */
	__u64 build;
	__u32 type;
	__s32 error; /* a positive errno, in a reply */
	__u64 token;
	__u64 file; /* the inode number of a device file */
	__u64 value;

	/* What a kernel would know of the process that writes a command. */
	struct command_extras {
		__u64 shared_memory; /* where it has that mapped */
		__u64 capabilities; /* a bit for each that is effective */
		__u64 lock_limit; /* RLIMIT_MEMLOCK */
		/* The file that a descriptor in the command names, or zero. */
		__u64 named_device;
		__u64 named_inode;
		/*
		 * Its network namespace, or zero for the daemon's. Any
		 * descriptor is an rtnetlink socket that was made there.
		 */
		__u64 netns;
		/* With a descriptor, REG_MR's range starts here in its file. */
		__u64 file_offset;
		/* These two are of all the pages that REG_MR names. */
		__u16 protection;
		__u8 is_private;
		__u8 is_block; /* of the shareable heap */
		__u32 pin; /* that the process has made for them, or zero */
		/* REG_MR has no pin, and any descriptor is the maps file. */
		bool is_on_demand;
		bool is_response_unwritable;
		__u32 option_size; /* of SET_OPTION's value, which follows */
		struct invocation invocation; /* of a command by ioctl */
	} extras;

	__u32 size;
	union {
		__u64 payload[MESSAGE_PAYLOAD / sizeof(__u64)];
		struct fabric_options options;
		struct bus_identity identity;
		struct bus_extent extent;
		struct bus_access access;
		struct card_totals traffic;
		struct card_rule rules[CARD_RULES];
		struct cable_change cable;
		struct tracked_object tracked;
		char line[CARD_LINE_SIZE];
	};
};

/* The descriptors that go with a message. */
struct message_fds {
	unsigned int count;
	int fds[MESSAGE_FDS];
};

/* The inode of this thread's network namespace, or zero if it is unknown. */
__u64 current_netns(void);

/* All of these return 0, or a descriptor, or a negative errno. */
/*
 * Moves @fd away from where a program may print to a stream that it has closed.
 */
int avoid_streams(int fd);
int open_rtnetlink(void);
int protocol_listen(int directory);
/* The next two give -EPERM if the other end is another user's. */
int protocol_check_peer(int socket);
int protocol_connect(const char *directory);
int protocol_connect_to_any(const char *directory);
/*
 * The door is a socket that members hold, and over which they hand the daemon
 * new connections. It works whatever user they have become, and needs no path.
 */
int protocol_knock(int door);
int protocol_admit(int door);
int protocol_send(int socket, struct message *message,
		  const struct message_fds *fds);
/* -EPIPE at the end, and -EPROTO for a message of another build. */
int protocol_receive(int socket, struct message *message,
		     struct message_fds *fds);
/*
 * Replaces the request with its reply, and returns the reply's error too. The
 * descriptor @given goes with the request, unless it is negative.
 */
int protocol_call(int socket, struct message *message, int given,
		  struct message_fds *fds);
/*
 * A netlink socket's port id is in the abstract name that it is bound to. So
 * the kernel keeps ids apart, and both ends can read one. It is zero until
 * then.
 */
int protocol_bind_port_id(int socket, __u32 port_id);
__u32 protocol_port_id(const struct sockaddr_un *name, size_t size);
/* Describes an errno of the functions above, made positive. */
const char *protocol_strerror(int error);

#endif
