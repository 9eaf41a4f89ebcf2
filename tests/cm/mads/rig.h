/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * The connection manager on one card, and the test as its peer on another's
 * QP1. The test writes and reads messages by the specification's byte offsets,
 * and uses none of the product's layouts. Time passes only when it says so.
 * MFHCA_TEST_CARD names the chip, and MFHCA_TEST_LINK the link layer.
 */
#ifndef MFHCA_TESTS_CM_MADS_RIG_H
#define MFHCA_TESTS_CM_MADS_RIG_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "cm/cma/cma.h"
#include "mad/qps.h"

enum attribute {
	REQ = 0x10,
	MRA,
	REJ,
	REP,
	RTU,
	DREQ,
	DREP,
	SIDR_REQ,
	SIDR_REP,
};

#define PORT	    7471
#define TCP_SERVICE (0x01060000 + PORT)
#define UDP_SERVICE (0x01110000 + PORT)
#define OWN_QPN	    0x123456

/* What the peer says of itself. */
#define PEER_ID	  0xa1a2a3a4
#define PEER_TID  0xb1b2b3b4b5b6b7b8
#define PEER_GUID 0xc1c2c3c4c5c6c7c8
#define PEER_QPN  0xd1d2d3
#define PEER_PSN  0xe1e2e3
#define PEER_PORT 0xf1f2
/* Its CM asks for so many retries, each after 4.096 us times 2^18. */
#define PEER_RETRIES	3
#define PEER_TIMEOUT_MS 1074

/* 4.096 us times 2^20, and for a connection twice 2^16 for the way. */
#define SIDR_TIMEOUT_MS 4295
#define REQ_TIMEOUT_MS	(4295 + 2 * 269)
#define RETRIES		15
#define TIMEWAIT_MS	537

extern bool ethernet;
extern const struct endpoint *near, *far;
/* How the peer's next MAD goes, and how the last one came to it. */
extern struct mad_address peer_route;
extern struct ib_wc peer_wc;
extern struct rdma_ah_attr peer_way_back;
/* How many more requests the listeners take. */
extern unsigned int backlog;

int rig_start(void **state);
int rig_stop(void **state);
int rig_set_up(void **state);
/* Asserts that all was heard, destroys the ids, and that nothing is left. */
int rig_tear_down(void **state);
#define TEST(name) \
	cmocka_unit_test_setup_teardown(name, rig_set_up, rig_tear_down)

/* Big-endian numbers, at offsets from the end of the MAD's header. */
void put(struct ib_mad *mad, size_t offset, size_t size, u64 value);
u64 get(const struct ib_mad *mad, size_t offset, size_t size);
#define tid_of(mad) be64_to_cpu((mad)->mad_hdr.tid)
/* A message that has its header and its first two words, and then zeros. */
struct ib_mad message(enum attribute attribute, u64 tid, u32 first, u32 second);
/* These three are valid, and come from 192.0.2.9 for 127.0.0.1. */
struct ib_mad peer_req(void);
struct ib_mad peer_sidr_req(void);
struct ib_mad peer_rep(const struct ib_mad *req);

void peer_sends(struct ib_mad mad);
/* The first @size bytes alone. */
void peer_sends_part(struct ib_mad mad, size_t size);
/* So many copies, of which the CM hears nothing until its next turn. */
void peer_floods(const struct ib_mad *mad, int count);
/* Lets the CM send all that it has queued, unread. */
void forget_mads(void);
/* From the second port of the peer's card. */
void stranger_sends(struct ib_mad mad);
/* These return false if there is nothing more. */
bool next_mad(struct ib_mad *mad);
bool next_event(struct cma_event *event);
struct ib_mad expect_mad(enum attribute attribute);
void expect_exactly(struct ib_mad expected);
void expect_rej(enum ib_cm_rej_reason reason);
struct cma_event expect_status(enum cma_event_type type, int status);
#define expect_event(type) expect_status(CMA_EVENT_##type, 0)
/* Neither a MAD nor an event. */
void expect_nothing(void);
void pass_time(unsigned long ms);
/* Nothing happens for just under @ms. Then a timer of that length has run. */
void wait_out(unsigned long ms);

struct cma_id *new_id(enum rdma_ucm_port_space space, enum ib_qp_type type);
void destroy(struct cma_id *id);
union address loopback(int family);
struct cma_id *listener_of(enum rdma_ucm_port_space space,
			   enum ib_qp_type type);
/* Gives an id an address on this card, and a path to the peer's. */
struct cma_id *route_to_peer(struct cma_id *id, int family);
struct ib_qp_attr qp_attr_for(struct cma_id *id, enum ib_qp_state state);

/* An end here, and the last message that it has sent. */
struct end {
	struct cma_id *id;
	u32 comm_id;
	struct ib_mad sent;
};

/* Each goes one step further than the one before, on the active side... */
struct end req_sent(void);
struct end rep_received(void);
struct end connected(void);
/* ...and on the passive side. */
struct end req_received(void);
struct end rep_sent(void);
struct end accepted(void);
struct ib_mad peer_dreq(const struct end *end);

#endif
