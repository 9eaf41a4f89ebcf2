/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What the daemon's files of the wire share. All need its mutex. */
#ifndef MFHCA_EMBEDDED_WIRE_INTERNAL_H
#define MFHCA_EMBEDDED_WIRE_INTERNAL_H

#include "udp.h"

/* So many QPs of one address have their packets steered to lanes. */
#define STEERED_QPS 512

/* What the daemon alone knows of one of the shared table's sockets. */
struct wire_socket {
	int fd;
	unsigned int main; /* its own index, if it is one */
	/* Its number among its address's sockets; 0 for the main one. */
	unsigned int place;

	/* Of a main socket. */
	unsigned int lanes;
	__u64 paused_until; /* before which no QP is steered */
	unsigned int steered_count;
	struct wire_steering {
		__u32 qpn;
		__u8 lane;
	} steered[STEERED_QPS];

	/* Of a lane. */
	unsigned int client;
	__u64 token; /* of that process */
	bool is_left; /* by the daemon, to the polls */
	__u64 stay_until; /* before which the daemon will not leave it */
	__u64 stay_for;
};

struct wire {
	pthread_mutex_t mutex;
	struct bus_header *header;
	struct card_switch *sw;
	int epoll;
	void (*announce)(const char *line);
	struct wire_socket sockets[BUS_SOCKETS];
};

/* The data of an epoll event: a socket's index, or one of these. */
enum {
	WIRE_STOP = BUS_SOCKETS,
	WIRE_FIRST_GROUP,
};

/* sockets.c. Opening returns the new socket's index, or a negative errno. */
extern struct wire wire;

static inline struct bus_socket *shared_socket(unsigned int index)
{
	return &wire.header->sockets.all[index];
}

/* An unbound socket that reports all that udp_receive() reads. */
int socket_create(const __u8 *gid);
int socket_open_main(const __u8 *gid, unsigned int ifindex);
int socket_open_lane(unsigned int main);
/* For a main socket whose address has come back on another interface. */
void socket_move(unsigned int main, unsigned int ifindex);
/* Closes a main socket and its lanes. */
void socket_close_address(unsigned int main);
void socket_watch(unsigned int index, bool is_watched);

/* steering.c. The lane that a QP's packets should now go to, or else -1. */
int lane_for(unsigned int main, __u32 qpn);
void steer(unsigned int lane, __u32 qpn);

/* groups.c. It takes the mutex itself. */
void group_count_member(const __u8 *gid, int change);
/* Returns false if the group has gone. */
bool group_receive(unsigned int number, struct udp_inbox *inbox);
void groups_close(void);

#endif
