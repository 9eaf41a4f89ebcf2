/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Writing commands to rdma_cm without librdmacm. */
#ifndef MFHCA_TESTS_CM_RAW_H
#define MFHCA_TESTS_CM_RAW_H

#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <arpa/inet.h>
#include <cmocka.h>
#include <rdma/rdma_user_cm.h>

#define TEST(name) cmocka_unit_test_setup_teardown(name, open_file, close_file)
/* Each gives the errno, or zero. */
#define TELL(NAME, request) \
	command(RDMA_USER_CM_CMD_##NAME, &(request), sizeof(request), 0)
#define ASK(NAME, request, answer)                                     \
	((request).response = (uintptr_t) & (answer),                  \
	 command(RDMA_USER_CM_CMD_##NAME, &(request), sizeof(request), \
		 sizeof(answer)))

static int file;

static int open_file(void **state)
{
	file = open("/dev/infiniband/rdma_cm", O_RDWR);
	return file < 0;
}

static int close_file(void **state)
{
	return close(file);
}

static int command(uint32_t number, const void *request, uint16_t in,
		   uint16_t out)
{
	struct {
		struct rdma_ucm_cmd_hdr header;
		char body[512];
	} message = { .header = { number, in, out } };

	memcpy(message.body, request, in);
	return write(file, &message, sizeof(message.header) + in) < 0 ? errno :
									0;
}

static uint32_t create(uint16_t space)
{
	struct rdma_ucm_create_id request = { .uid = 77, .ps = space };
	struct rdma_ucm_create_id_resp answer = {};

	assert_int_equal(ASK(CREATE_ID, request, answer), 0);
	return answer.id;
}

static struct sockaddr_in6 ip4(const char *text)
{
	struct sockaddr_in6 room = { .sin6_family = AF_INET };

	assert_non_null(text);
	assert_true(inet_aton(text, &((struct sockaddr_in *)&room)->sin_addr));
	return room;
}

#endif
