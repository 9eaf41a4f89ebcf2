/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * The leading members of librdmacm's structures, as its ABI has fixed them.
 * With these here, building needs no header of that library.
 */
#ifndef MFHCA_EMBEDDED_PRELOAD_LIBRDMACM_H
#define MFHCA_EMBEDDED_PRELOAD_LIBRDMACM_H

#include <infiniband/verbs.h>
#include <sys/socket.h>

/* In place of a depth: as much as the device has. */
#define RDMACM_DEEPEST 0xff

struct rdmacm_id {
	struct ibv_context *verbs;
	void *channel;
	void *context;
	struct ibv_qp *qp;
	struct {
		struct sockaddr_storage source, destination;
		struct {
			union ibv_gid gids[2];
			__be16 pkey;
		} ib;
		void *paths;
		int path_count;
	} route;
	int port_space;
	uint8_t port_num;
	struct rdmacm_event *event; /* a synchronous id's last */
};

struct rdmacm_event {
	struct rdmacm_id *id;
	struct rdmacm_id *listen_id;
	int type;
};

struct rdmacm_conn_param {
	const void *private_data;
	uint8_t private_data_len;
	uint8_t responder_resources;
	uint8_t initiator_depth;
};

#endif
