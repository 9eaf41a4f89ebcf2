// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <poll.h>
#include <stdio.h>

#include "fixture.h"

int near, far;

int set_up(void **state)
{
	near = open("/dev/infiniband/umad0", O_RDWR | O_NONBLOCK);
	far = open("/dev/infiniband/umad1", O_RDWR | O_NONBLOCK);
	return near < 0 || far < 0;
}

int tear_down(void **state)
{
	return close(near) | close(far);
}

static bool is_subnet(uint8_t class)
{
	return class == LID_ROUTED || class == DIRECTED;
}

struct ib_user_mad_reg_req2 agent_for(uint8_t class, uint8_t method)
{
	return (struct ib_user_mad_reg_req2){
		.qpn = !is_subnet(class),
		.mgmt_class = class,
		.mgmt_class_version = 1,
		.method_mask = { method ? 1ULL << method : 0 },
		.oui = OUI,
	};
}

int try_register(int fd, struct ib_user_mad_reg_req2 request)
{
	return ioctl(fd, IB_USER_MAD_REGISTER_AGENT2, &request);
}

uint32_t add_agent(int fd, struct ib_user_mad_reg_req2 request)
{
	assert_return_code(ioctl(fd, IB_USER_MAD_REGISTER_AGENT2, &request),
			   errno);
	return request.id;
}

struct packet request_to(uint16_t lid, uint8_t class, uint8_t method)
{
	static uint32_t last_id;

	return (struct packet){
		.hdr = { .timeout_ms = 2 * PATIENCE_MS,
			 .qpn = htobe32(!is_subnet(class)),
			 .lid = htobe16(lid) },
		.base_version = 1,
		.class = class,
		.class_version = 1,
		.method = method,
		.tid = htobe64(++last_id),
		.oui = class == VENDOR ? htobe32(OUI) : 0,
	};
}

void put(int fd, const struct packet *packet, size_t size)
{
	assert_int_equal(write(fd, packet, HEADER_SIZE + size),
			 HEADER_SIZE + size);
}

struct packet take(int fd, size_t size)
{
	struct packet packet = {};

	assert_int_equal(
		poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, PATIENCE_MS), 1);
	assert_int_equal(read(fd, &packet, sizeof(packet)), HEADER_SIZE + size);
	return packet;
}

void respond(int fd, struct packet request, size_t size)
{
	request.method |= RESPONSE;
	put(fd, &request, size);
}

void expect_nothing(int fd)
{
	struct packet packet;

	assert_int_equal(poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, 0), 0);
	assert_fails(read(fd, &packet, sizeof(packet)), EAGAIN);
}

const char *port_file(int card, const char *name)
{
	static char text[128];
	FILE *file;

	snprintf(text, sizeof(text), "/sys/class/infiniband/mfhca%d/ports/1/%s",
		 card, name);
	file = fopen(text, "r");
	assert_non_null(file);
	assert_non_null(fgets(text, sizeof(text), file));
	fclose(file);
	*strchrnul(text, '\n') = '\0';
	return text;
}
