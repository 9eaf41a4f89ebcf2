// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Agents, transactions, and what a umad or an issm file refuses. */
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "fixture.h"
#include "../support/control.h"

#define MAD_HEADER 24
#define ISSM	   "/dev/infiniband/issm0"
#define IS_SM	   2

static void add_pair(void)
{
	add_agent(near, agent_for(VENDOR, 0));
	add_agent(far, agent_for(VENDOR, GET));
}

static void a_response_finds_the_agent_that_asked(void **state)
{
	struct packet request = request_to(FAR_LID, VENDOR, GET), got;

	add_pair();
	request.hdr.id = add_agent(near, agent_for(VENDOR, 0));
	request.hdr.sl = 5;
	request.bytes[99] = request.bytes[100] = 0xab;
	put(near, &request, 100);
	got = take(far, MAD_SIZE);
	assert_int_equal(got.hdr.length, HEADER_SIZE + MAD_SIZE);
	assert_int_equal(be16toh(got.hdr.lid), NEAR_LID);
	assert_int_equal(be32toh(got.hdr.qpn), 1);
	assert_int_equal(got.hdr.sl, 5);
	assert_int_equal((uint32_t)be64toh(got.tid), be64toh(request.tid));
	assert_int_not_equal(got.tid, request.tid);
	assert_int_equal(got.bytes[99], 0xab);
	assert_int_equal(got.bytes[100], 0);

	respond(far, got, MAD_SIZE);
	assert_int_equal(take(near, MAD_SIZE).hdr.id, 1);
	/* Nobody waits for a second one. */
	respond(far, got, MAD_SIZE);
	expect_nothing(near);
}

static void a_request_is_repeated_and_then_comes_back(void **state)
{
	struct packet request = request_to(FAR_LID, VENDOR, GET), back;

	add_pair();
	request.hdr.timeout_ms = 1;
	request.hdr.retries = 2;
	put(near, &request, MAD_SIZE);
	back = take(near, MAD_HEADER);
	assert_int_equal(back.hdr.status, ETIMEDOUT);
	assert_int_equal(back.method, GET);
	for (int i = 0; i < 3; i++)
		assert_int_equal(take(far, MAD_SIZE).tid, back.tid);
	expect_nothing(far);
}

static void a_request_goes_by_class_version_method_and_oui(void **state)
{
	struct packet others[3];

	add_pair();
	for (int i = 0; i < 3; i++)
		others[i] = request_to(FAR_LID, VENDOR, GET);
	others[0].class_version++;
	others[1].method = SET;
	others[2].oui = htobe32(OUI + 1);
	for (int i = 0; i < 3; i++) {
		put(near, &others[i], MAD_SIZE);
		assert_int_equal(be16toh(take(near, MAD_SIZE).status),
				 UNSUPPORTED);
	}
	expect_nothing(far);
}

#define REFUSE_AGENT(class, change)                                        \
	do {                                                               \
		struct ib_user_mad_reg_req2 agent = agent_for(class, GET); \
                                                                           \
		agent.change;                                              \
		assert_fails(try_register(near, agent), EINVAL);           \
	} while (0)

static void bad_agents_are_refused(void **state)
{
	struct ib_user_mad_reg_req2 cm = agent_for(CM, SEND);

	REFUSE_AGENT(SA, qpn = 2);
	REFUSE_AGENT(SA, qpn = 0);
	REFUSE_AGENT(DIRECTED, qpn = 1);
	REFUSE_AGENT(SA, mgmt_class = 0x50);
	REFUSE_AGENT(SA, mgmt_class_version = 0x83);
	REFUSE_AGENT(SA, rmpp_version = 2);
	REFUSE_AGENT(PERFORMANCE, rmpp_version = 1);
	REFUSE_AGENT(VENDOR, oui = 0);
	REFUSE_AGENT(VENDOR, oui = 1 << 24);
	REFUSE_AGENT(0, flags = IB_USER_MAD_USER_RMPP);
	/* The connection manager has it. */
	cm.mgmt_class_version = 2;
	assert_fails(try_register(near, cm), EINVAL);

	cm.flags = 2;
	assert_fails(ioctl(near, IB_USER_MAD_REGISTER_AGENT2, &cm), EINVAL);
	assert_int_equal(cm.flags, IB_USER_MAD_USER_RMPP);
	assert_fails(ioctl(near, IB_USER_MAD_REGISTER_AGENT2, NULL), EFAULT);
	assert_fails(ioctl(near, _IO(RDMA_IOCTL_MAGIC, 9)), ENOTTY);
	assert_fails(ioctl(near, IB_USER_MAD_UNREGISTER_AGENT, &(int){ 0 }),
		     EINVAL);
	assert_fails(ioctl(near, IB_USER_MAD_UNREGISTER_AGENT, &(int){ -1 }),
		     EINVAL);

	for (int i = 0; i < 32; i++)
		assert_int_equal(add_agent(near, agent_for(SA, 0)), i);
	assert_fails(try_register(near, agent_for(SA, 0)), ENOMEM);
	assert_fails(ioctl(near, IB_USER_MAD_ENABLE_PKEY), EINVAL);
}

#define REFUSE_WRITE(size, change)                                       \
	do {                                                             \
		struct packet packet = request_to(FAR_LID, VENDOR, GET); \
                                                                         \
		packet.change;                                           \
		assert_fails(write(near, &packet, HEADER_SIZE + (size)), \
			     EINVAL);                                    \
	} while (0)

static void bad_writes_are_refused(void **state)
{
	const struct packet request = request_to(FAR_LID, VENDOR, GET);

	add_pair();
	REFUSE_WRITE(35, class = PERFORMANCE);
	REFUSE_WRITE(55, class = SA);
	REFUSE_WRITE(MAD_SIZE + 1, hdr.id = 0);
	REFUSE_WRITE(LONGEST, hdr.id = 0);
	REFUSE_WRITE(MAD_SIZE, hdr.id = 1);
	REFUSE_WRITE(MAD_SIZE, hdr.id = 32);
	REFUSE_WRITE(MAD_SIZE, hdr.pkey_index = 64);
	REFUSE_WRITE(MAD_SIZE, hdr.grh_present = packet.hdr.gid_index = 200);
	expect_nothing(far);
	put(near, &request, MAD_SIZE);
	REFUSE_WRITE(MAD_SIZE, tid = request.tid);
}

static void a_short_read_leaves_the_mad(void **state)
{
	struct packet packet = request_to(FAR_LID, VENDOR, GET);

	add_pair();
	assert_fails(read(far, &packet, HEADER_SIZE - 1), EINVAL);
	put(near, &packet, MAD_SIZE);
	assert_fails(read(far, &packet, 8), EINVAL);
	assert_fails(read(far, &packet, HEADER_SIZE + MAD_SIZE - 1), EINVAL);
	take(far, MAD_SIZE);
	expect_nothing(far);
}

static void memory_out_of_reach_is_refused(void **state)
{
	const struct packet request = request_to(FAR_LID, VENDOR, GET);
	void *closed = mmap(NULL, sizeof(request), PROT_NONE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	assert_ptr_not_equal(closed, MAP_FAILED);
	add_pair();
	assert_fails(ioctl(near, IB_USER_MAD_REGISTER_AGENT2, closed), EFAULT);
	assert_fails(write(near, closed, HEADER_SIZE + MAD_SIZE), EFAULT);
	put(near, &request, MAD_SIZE);
	assert_fails(read(far, closed, HEADER_SIZE + MAD_SIZE), EFAULT);
	take(far, MAD_SIZE);
	munmap(closed, sizeof(request));
}

static void the_first_ioctl_keeps_the_old_header(void **state)
{
	const size_t old_size = sizeof(struct ib_user_mad_hdr_old);
	struct ib_user_mad_reg_req old = { .id = 9,
					   .method_mask = { 1 << GET },
					   .qpn = 1,
					   .mgmt_class = VENDOR,
					   .mgmt_class_version = 1,
					   .oui = { 0x00, 0x14, 0x05 } };
	struct packet packet = request_to(FAR_LID, VENDOR, GET);

	assert_return_code(ioctl(far, IB_USER_MAD_REGISTER_AGENT, &old), errno);
	assert_int_equal(old.id, 0);
	add_agent(near, agent_for(VENDOR, 0));
	put(near, &packet, MAD_SIZE);
	assert_int_equal(read(far, &packet, sizeof(packet)),
			 old_size + MAD_SIZE);
	assert_int_equal(((uint8_t *)&packet)[old_size + 1], VENDOR);
}

static void expect_success(pid_t child)
{
	int status;

	assert_int_equal(waitpid(child, &status, 0), child);
	assert_int_equal(status, 0);
}

/* dd has neither opened the file nor given it an ioctl. */
static void another_program_can_wait_on_an_inherited_file(void **state)
{
	struct packet packet = request_to(FAR_LID, VENDOR, GET);
	int output[2];
	pid_t child;

	add_pair();
	assert_return_code(pipe(output) | fcntl(far, F_SETFL, 0), errno);
	child = fork();
	if (!child) {
		dup2(far, STDIN_FILENO);
		dup2(output[1], STDOUT_FILENO);
		execlp("dd", "dd", "bs=4k", "count=1", "status=none", NULL);
		_exit(EXIT_FAILURE);
	}
	put(near, &packet, MAD_SIZE);
	expect_success(child);
	assert_int_equal(read(output[0], &packet, sizeof(packet)),
			 HEADER_SIZE + MAD_SIZE);
	assert_int_equal(be16toh(packet.hdr.lid), NEAR_LID);
	close(output[0]);
	close(output[1]);
}

static bool is_manager(void)
{
	return strtoul(port_file(0, "cap_mask"), NULL, 0) & IS_SM;
}

static void a_port_has_one_manager_at_a_time(void **state)
{
	int first = open(ISSM, O_RDWR);
	pid_t child;
	char byte;

	assert_true(is_manager());
	assert_fails(open(ISSM, O_RDWR | O_NONBLOCK), EAGAIN);
	assert_fails(read(first, &byte, 1), EINVAL);
	assert_fails(write(first, "", 1), EINVAL);
	assert_fails(ioctl(first, IB_USER_MAD_ENABLE_PKEY), ENOTTY);
	child = fork();
	if (!child)
		_exit(close(first) || open(ISSM, O_RDWR) < 0);
	close(first);
	expect_success(child);
	for (int ms = 0; ms < PATIENCE_MS && is_manager(); ms++)
		usleep(1000);
	assert_false(is_manager());
}

/* It has a MAD unread and a request unanswered, for the daemon to free. */
static void what_a_killed_program_had_is_free_at_once(void **state)
{
	const struct packet to_far = request_to(FAR_LID, VENDOR, GET);
	const struct packet to_itself = request_to(NEAR_LID, VENDOR, GET);
	pid_t child;
	int status, issm;

	add_agent(far, agent_for(VENDOR, GET));
	child = fork();
	if (!child) {
		int own = open("/dev/infiniband/umad0", O_RDWR);

		add_agent(own, agent_for(VENDOR, GET));
		assert_return_code(open(ISSM, O_RDWR), errno);
		put(own, &to_itself, MAD_SIZE);
		put(own, &to_far, MAD_SIZE);
		raise(SIGSTOP);
	}
	assert_int_equal(waitpid(child, &status, WUNTRACED), child);
	assert_fails(try_register(near, agent_for(VENDOR, GET)), EINVAL);
	kill(child, SIGKILL);
	assert_int_equal(waitpid(child, &status, 0), child);

	add_agent(near, agent_for(VENDOR, GET));
	issm = open(ISSM, O_RDWR | O_NONBLOCK);
	assert_return_code(issm, errno);
	close(issm);
	respond(far, take(far, MAD_SIZE), MAD_SIZE);
	expect_nothing(near);
}

static void the_files_of_a_removed_card_are_dead(void **state)
{
	struct packet request = request_to(FAR_LID, VENDOR, GET);
	const int issm = open(ISSM, O_RDWR);

	add_pair();
	put(near, &request, MAD_SIZE);
	mfhca("card remove");
	for (int i = 0; i < 2; i++) {
		assert_int_equal(
			poll(&(struct pollfd){ near, POLLIN, 0 }, 1, 0), 1);
		assert_fails(read(near, &request, sizeof(request)), EIO);
	}
	assert_fails(write(near, &request, HEADER_SIZE + MAD_SIZE), EIO);
	assert_fails(open("/dev/infiniband/umad0", O_RDWR), ENOENT);
	assert_fails(open(ISSM, O_RDWR), ENOENT);
	take(far, MAD_SIZE);

	mfhca("card add");
	assert_false(is_manager());
	close(issm);
	close(near);
	near = open("/dev/infiniband/umad0", O_RDWR | O_NONBLOCK);
	add_agent(near, agent_for(VENDOR, 0));
	request = request_to(FAR_LID, VENDOR, GET);
	put(near, &request, MAD_SIZE);
	respond(far, take(far, MAD_SIZE), MAD_SIZE);
	take(near, MAD_SIZE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_response_finds_the_agent_that_asked),
		TEST(a_request_is_repeated_and_then_comes_back),
		TEST(a_request_goes_by_class_version_method_and_oui),
		TEST(bad_agents_are_refused),
		TEST(bad_writes_are_refused),
		TEST(a_short_read_leaves_the_mad),
		TEST(memory_out_of_reach_is_refused),
		TEST(the_first_ioctl_keeps_the_old_header),
		TEST(another_program_can_wait_on_an_inherited_file),
		TEST(a_port_has_one_manager_at_a_time),
		TEST(what_a_killed_program_had_is_free_at_once),
		TEST(the_files_of_a_removed_card_are_dead),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
