// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Connects by IP address and sends one message.
 *
 *	cc -o hello hello.c -lrdmacm -libverbs
 *	mfhca run ./hello listen 127.0.0.1 &
 *	mfhca run ./hello send 127.0.0.1 'Hello, world'
 */
#include <err.h>
#include <stdio.h>
#include <string.h>

#include <rdma/rdma_verbs.h>

#define PORT "7471"

static char buffer[256];

#define CHECK(call)                          \
	do {                                 \
		if (call)                    \
			err(1, "%s", #call); \
	} while (0)

static struct rdma_cm_id *create_endpoint(const char *host, int flags)
{
	struct rdma_addrinfo hints = { .ai_flags = flags,
				       .ai_port_space = RDMA_PS_TCP };
	struct ibv_qp_init_attr attr = {
		.cap = { .max_send_wr = 1,
			 .max_recv_wr = 1,
			 .max_send_sge = 1,
			 .max_recv_sge = 1 },
		.sq_sig_all = 1,
	};
	struct rdma_addrinfo *address;
	struct rdma_cm_id *id;

	CHECK(rdma_getaddrinfo(host, PORT, &hints, &address));
	CHECK(rdma_create_ep(&id, address, NULL, &attr));
	rdma_freeaddrinfo(address);
	return id;
}

static void finish(struct rdma_cm_id *id, struct ibv_mr *mr,
		   const struct ibv_wc *wc)
{
	if (wc->status != IBV_WC_SUCCESS)
		errx(1, "%s", ibv_wc_status_str(wc->status));
	CHECK(rdma_disconnect(id));
	CHECK(rdma_dereg_mr(mr));
	rdma_destroy_ep(id);
}

static void receive_message(const char *host)
{
	struct rdma_cm_id *listener = create_endpoint(host, RAI_PASSIVE), *id;
	struct ibv_mr *mr;
	struct ibv_wc wc;

	CHECK(rdma_listen(listener, 1));
	CHECK(rdma_get_request(listener, &id));
	CHECK(!(mr = rdma_reg_msgs(id, buffer, sizeof(buffer))));
	/* The receive must be there before the peer may send. */
	CHECK(rdma_post_recv(id, NULL, buffer, sizeof(buffer), mr));
	CHECK(rdma_accept(id, NULL));
	CHECK(rdma_get_recv_comp(id, &wc) != 1);
	finish(id, mr, &wc);
	rdma_destroy_ep(listener);
	printf("received: %.*s\n", (int)wc.byte_len, buffer);
}

static void send_message(const char *host, const char *text)
{
	struct rdma_cm_id *id = create_endpoint(host, 0);
	struct ibv_mr *mr;
	struct ibv_wc wc;

	snprintf(buffer, sizeof(buffer), "%s", text);
	CHECK(!(mr = rdma_reg_msgs(id, buffer, sizeof(buffer))));
	CHECK(rdma_connect(id, NULL));
	CHECK(rdma_post_send(id, NULL, buffer, strlen(buffer), mr, 0));
	CHECK(rdma_get_send_comp(id, &wc) != 1);
	finish(id, mr, &wc);
}

int main(int argc, char **argv)
{
	if (argc == 3 && !strcmp(argv[1], "listen"))
		receive_message(argv[2]);
	else if (argc == 4 && !strcmp(argv[1], "send"))
		send_message(argv[2], argv[3]);
	else
		errx(2, "usage: hello listen ADDRESS | send ADDRESS TEXT");
	return 0;
}
