/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * Stands in for Linux's rdma_ucm: the commands that librdmacm sends with
 * write(). Any thread may call, and no call waits for an event.
 */
#ifndef MFHCA_EMBEDDED_CM_UCMA_UCMA_H
#define MFHCA_EMBEDDED_CM_UCMA_UCMA_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/socket.h>

struct ib_device;
struct netns;
struct ucma_file;

struct ucma_call {
	/* What was written, header and all. */
	const void *request;
	size_t request_size;
	/* For SET_OPTION: the value, of no bytes if it could not be read. */
	const void *option;
	size_t option_size;
	/* For MIGRATE_ID: the file that it names, or NULL if that is none. */
	struct ucma_file *other;

	/* Zeroed room; then how much of it to copy to the caller. */
	void *response;
	size_t response_size;

	/* After a failure: the line for the caller, which may be empty. */
	char refusal[640];
	bool is_expected; /* correct programs meet it too */
};

/* Both need the MAD layer to have started, and no file to be open. */
int ucma_start(struct ib_device *const *devices, unsigned int count);
void ucma_stop(void);
/* After a namespace, an address or a port has changed. Needs mad_lock(). */
void ucma_follow_hosts(void);
/* After a fault rule has been added. */
void ucma_follow_rule(unsigned int rule);
/* Gives each id on @device its last event, and closes it. Needs mad_lock(). */
void ucma_remove_device(const struct ib_device *device);

/*
 * Its ids are in @netns, which must outlast it.
 * @set_readable hears of each new event, and of whether any is left after one
 * was asked for or taken back. It must not block. Returns NULL if memory is
 * short.
 */
struct ucma_file *ucma_open(struct netns *netns,
			    void (*set_readable)(void *cookie, bool readable),
			    void *cookie);
/* Destroys every id that is left. */
void ucma_close(struct ucma_file *file);
/* Returns 0 or a negative errno, which for want of an event is -EAGAIN. */
int ucma_write(struct ucma_file *file, struct ucma_call *call);

/* The values are those that RDMA netlink gives. */
enum ucma_id_state {
	UCMA_ID_IDLE = 0,
	UCMA_ID_ADDR_QUERY = 1,
	UCMA_ID_ADDR_RESOLVED = 2,
	UCMA_ID_ROUTE_RESOLVED = 4,
	UCMA_ID_CONNECT = 5,
	UCMA_ID_DISCONNECT = 6,
	UCMA_ID_ADDR_BOUND = 7,
	UCMA_ID_LISTEN = 8,
};

/* An id, for those who list them. What is not known yet is zero or NULL. */
struct ucma_id_view {
	unsigned int number;
	unsigned int client; /* the cards' number for its process */
	const struct netns *netns;
	const struct ib_device *device; /* NULL for a wildcard too */
	unsigned int port; /* of the device */
	unsigned int port_space; /* enum rdma_ucm_port_space */
	unsigned int qp_type; /* enum ib_qp_type */
	enum ucma_id_state state;
	struct sockaddr_storage source, destination;
	unsigned int qpn, peer_qpn;
	unsigned int events_waiting; /* that the program has yet to get */
	/* The state's name tells the steps of a connection apart. */
	const char *state_name, *port_space_name;
	const char *source_text, *destination_text;
};

/*
 * Calls @visit for each id, the oldest first, under mad_lock(). The view lasts
 * for that call.
 */
void ucma_for_each_id(void (*visit)(const struct ucma_id_view *id,
				    void *cookie),
		      void *cookie);

#endif
