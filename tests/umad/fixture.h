/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Two cards of one port each, through their umad files and no library. */
#ifndef MFHCA_TESTS_UMAD_FIXTURE_H
#define MFHCA_TESTS_UMAD_FIXTURE_H

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <cmocka.h>
#include <rdma/ib_user_mad.h>

#define PATIENCE_MS 30000
#define MAD_SIZE    256
#define LONGEST	    65536

#define NEAR_LID   1
#define FAR_LID	   3
#define SWITCH_LID 17
#define PERMISSIVE 0xffff

enum {
	LID_ROUTED = 1,
	SA = 3,
	PERFORMANCE = 4,
	CM = 7,
	VENDOR = 0x32,
	DIRECTED = 0x81
};
enum {
	GET = 1,
	SET,
	SEND,
	RESPONSE = 0x80
};

#define OUI	    0x001405
#define UNSUPPORTED 0x0c

/* What is read and written. */
struct packet {
	struct ib_user_mad_hdr hdr;
	union {
		struct {
			uint8_t base_version, class, class_version, method;
			__be16 status;
			uint8_t hop_pointer, hop_count;
			__be64 tid;
			__be16 attribute, reserved;
			__be32 modifier;
			uint8_t rmpp_version, rmpp_type, rmpp_flags,
				rmpp_status;
			__be32 segment, length_or_window, oui;
		};
		uint8_t bytes[LONGEST];
	};
};

#define HEADER_SIZE sizeof(struct ib_user_mad_hdr)

#define assert_fails(call, error)               \
	do {                                    \
		assert_int_equal(call, -1);     \
		assert_int_equal(errno, error); \
	} while (0)

/* Each test gets these anew, with O_NONBLOCK and no agent. */
extern int near, far;
int set_up(void **state);
int tear_down(void **state);
#define TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

/* Version 1 of a class, on its own QP. With no method it takes no requests. */
struct ib_user_mad_reg_req2 agent_for(uint8_t class, uint8_t method);
int try_register(int fd, struct ib_user_mad_reg_req2 request);
/* Returns its id. */
uint32_t add_agent(int fd, struct ib_user_mad_reg_req2 request);

/* From agent 0, with an id of its own. It waits for a response. */
struct packet request_to(uint16_t lid, uint8_t class, uint8_t method);
void put(int fd, const struct packet *packet, size_t size);
/* Waits for the next, and checks its size. */
struct packet take(int fd, size_t size);
void respond(int fd, struct packet request, size_t size);
/* Within a fabric, a MAD has arrived by the time that write() returns. */
void expect_nothing(int fd);
/* The first line of a file of the first or the second card's port. */
const char *port_file(int card, const char *name);

#endif
