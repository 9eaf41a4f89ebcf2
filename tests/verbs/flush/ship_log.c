// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Appends records to a log on a server, as storage software does: a WRITE, a
 * FLUSH of it, an ATOMIC WRITE of the count, and a FLUSH of the whole region.
 *
 * usage: ship_log server ADDRESS PORT RECORDS
 *        ship_log client|misaligned|persistent ADDRESS PORT RECORDS
 *
 * The last two are clients that end with a request that must be refused.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <rdma/rdma_cma.h>

#include "../../support/verbs/flush.h"

#define RECORD	     3000
#define MOST_RECORDS 1000
#define REQUESTS     4 /* for a record */
#define BATCH	     4 /* records */

#define require(condition)                  \
	do {                                \
		if (!(condition))           \
			err(1, #condition); \
	} while (0)

static struct {
	uint64_t count;
	uint8_t records[MOST_RECORDS][RECORD];
} journal;

static struct place {
	uint64_t address;
	uint32_t rkey;
} remote;

static struct rdma_conn_param terms = { .responder_resources = 4,
					.initiator_depth = 4,
					.retry_count = 7 };

static uint8_t byte_of(size_t record, size_t index)
{
	return 1 + (record + index) % 251;
}

static struct ibv_mr *prepare(struct rdma_cm_id *id)
{
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = IBV_QPT_RC,
		.cap = { REQUESTS * BATCH, 1, 1, 1, 0 },
		.comp_mask = IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.send_ops_flags = IBV_QP_EX_WITH_RDMA_WRITE | WITH_FLUSH |
				  IBV_QP_EX_WITH_ATOMIC_WRITE,
	};
	struct ibv_mr *mr;

	require(!rdma_create_qp_ex(id, &attr));
	mr = ibv_reg_mr(id->pd, &journal, sizeof(journal),
			IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE |
				ACCESS_FLUSH_GLOBAL);
	require(mr);
	return mr;
}

static void serve(struct rdma_cm_id *listener, size_t records)
{
	struct rdma_cm_event *event;
	struct rdma_cm_id *id;
	struct place own = { .address = (uintptr_t)&journal };

	require(!rdma_listen(listener, 1) && !rdma_get_request(listener, &id));
	own.rkey = prepare(id)->rkey;
	terms.private_data = &own;
	terms.private_data_len = sizeof(own);
	require(!rdma_accept(id, &terms));
	require(!rdma_get_cm_event(id->channel, &event) &&
		event->event == RDMA_CM_EVENT_DISCONNECTED);
	rdma_ack_cm_event(event);
	rdma_disconnect(id);

	require(journal.count == records);
	for (size_t record = 0; record < records; record++)
		for (size_t i = 0; i < RECORD; i++)
			require(journal.records[record][i] ==
				byte_of(record, i));
}

static void build_append(struct ibv_qp_ex *qp, uint32_t lkey, size_t record)
{
	const uint64_t address =
		remote.address + sizeof(journal.count) + record * RECORD;
	const uint64_t count = record + 1;

	for (size_t i = 0; i < RECORD; i++)
		journal.records[record][i] = byte_of(record, i);
	ibv_wr_rdma_write(qp, remote.rkey, address);
	ibv_wr_set_sge(qp, lkey, (uintptr_t)journal.records[record], RECORD);
	wr_flush(qp, remote.rkey, address, RECORD, FLUSH_GLOBAL, FLUSH_RANGE);
	ibv_wr_atomic_write(qp, remote.rkey, remote.address, &count);
	wr_flush(qp, remote.rkey, 0, 0, FLUSH_GLOBAL, FLUSH_MR);
}

static void expect(struct rdma_cm_id *id, enum ibv_wc_status status,
		   enum ibv_wc_opcode opcode)
{
	struct ibv_cq *cq;
	struct ibv_wc wc;
	void *context;

	require(!ibv_req_notify_cq(id->send_cq, 0));
	while (!ibv_poll_cq(id->send_cq, 1, &wc)) {
		require(!ibv_get_cq_event(id->send_cq_channel, &cq, &context));
		require(!ibv_req_notify_cq(cq, 0));
	}
	if (wc.status != status)
		errx(1, "a request ends with: %s",
		     ibv_wc_status_str(wc.status));
	require(status || wc.opcode == opcode);
}

static void ship(struct rdma_cm_id *id, size_t records, const char *role)
{
	static const enum ibv_wc_opcode opcodes[REQUESTS] = {
		IBV_WC_RDMA_WRITE, WC_FLUSH, IBV_WC_ATOMIC_WRITE, WC_FLUSH
	};
	const uint32_t lkey = prepare(id)->lkey;
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(id->qp);

	if (rdma_connect(id, &terms))
		err(1, "Couldn't connect to the server");
	memcpy(&remote, id->event->param.conn.private_data, sizeof(remote));
	qp->wr_flags = IBV_SEND_SIGNALED;
	for (size_t first = 0; first < records; first += BATCH) {
		size_t count = 0;

		ibv_wr_start(qp);
		while (count < BATCH && first + count < records)
			build_append(qp, lkey, first + count++);
		require(!ibv_wr_complete(qp));
		for (size_t i = 0; i < REQUESTS * count; i++)
			expect(id, IBV_WC_SUCCESS, opcodes[i % REQUESTS]);
	}
	if (strcmp(role, "client") != 0) {
		const int flushes = !strcmp(role, "persistent");

		ibv_wr_start(qp);
		if (flushes)
			wr_flush(qp, remote.rkey, remote.address, 8,
				 FLUSH_PERSISTENT, FLUSH_RANGE);
		else
			ibv_wr_atomic_write(qp, remote.rkey, remote.address + 4,
					    "12345678");
		require(!ibv_wr_complete(qp));
		expect(id,
		       flushes ? IBV_WC_REM_ACCESS_ERR : IBV_WC_REM_INV_REQ_ERR,
		       0);
	}
	require(!rdma_disconnect(id));
}

int main(int argc, char **argv)
{
	struct rdma_addrinfo hints = { .ai_port_space = RDMA_PS_TCP }, *address;
	struct rdma_cm_id *id;
	size_t records;

	require(argc == 5);
	records = strtoul(argv[4], NULL, 0);
	require(records <= MOST_RECORDS);
	hints.ai_flags = strcmp(argv[1], "server") ? 0 : RAI_PASSIVE;
	require(!rdma_getaddrinfo(argv[2], argv[3], &hints, &address));
	require(!rdma_create_ep(&id, address, NULL, NULL));
	if (hints.ai_flags)
		serve(id, records);
	else
		ship(id, records, argv[1]);
	printf("%zu records are in the log\n", records);
	return 0;
}
