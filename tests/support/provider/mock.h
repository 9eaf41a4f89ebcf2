/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * A mock of the kernel below the real libibverbs and the provider: one device,
 * its commands, and a UAR page that is plain memory. The test plays the chip.
 */
#ifndef MFHCA_TESTS_PROVIDER_MOCK_H
#define MFHCA_TESTS_PROVIDER_MOCK_H

#include <errno.h>
#include <stdlib.h>
#include <infiniband/verbs.h>

#include <mfhca/queue/layout.h>

#include "device.h"

#define EXPORTED __attribute__((visibility("default")))

#define MOCK_OBJECTS   64
#define MOCK_NUMBER(n) (0x210000 + (n)) /* of the object with handle n */

/* A region, or a queue with its region's memory. */
struct mock_object {
	bool live;
	void *memory;
	struct arbel_record *up, *down; /* by the group that they are in */
	struct mfhca_queue_layout rq, sq;
	struct device_cq cq;
	__u32 flags; /* of a CQ's or a QP's creation */
};

#define MOCK_BLUEFLAME 512 /* the size of the register */
#define MOCK_CLOCK     0x48 /* its place in its page */

/* ConnectX with 32-byte CQEs is behind the stock driver's version 3. */
extern enum chip chip;

extern struct mock {
	bool no_ioctl, ethernet;
	unsigned int fail_in; /* commands until one fails with EIO, or 0 */
	unsigned int ioctls, writes;
	unsigned int live; /* objects */
	struct mock_object objects[MOCK_OBJECTS]; /* by handle */
	int cmd_fd;
	unsigned int driver_id;
} mock;

/* mock_system.c. Makes the device appear, under any PCI id and ABI version. */
void mock_plug(unsigned int pci_device, unsigned int abi_version);
void mock_unplug(void);
/* Returns the last doorbell at @offset in the UAR, and clears it. */
__u64 mock_take_doorbell(unsigned int offset);

/* mock_kernel.c. Returns an errno. */
int mock_command(unsigned int number, const void *in, const void *driver_in,
		 void *out, void *driver_out);
void mock_complete(struct ibv_cq *cq, struct fake_cqe cqe);

/* fixture.c */
extern struct ibv_context *context;
extern struct ibv_pd *pd;
extern struct ibv_cq *cq;

struct ibv_context *open_mock(void);
void plug_chip(void);
int set_up(void **state);
/* Fails if any object is left but the PD of an InfiniHost's CQs. */
int tear_down(void **state);
#define WITH_MOCK(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

#define RUN_ON(which, tests) \
	(chip = (which),     \
	 cmocka_run_group_tests_name(chip_names[chip], tests, NULL, NULL))

/* Of at least four requests each way, with the ibv_wr_* calls. */
struct ibv_qp *try_create_qp(struct ibv_pd *domain, struct ibv_srq *srq);
struct ibv_qp *create_ready_qp(struct ibv_pd *domain, struct ibv_srq *srq);
void move_qp(struct ibv_qp *qp, enum ibv_qp_state state);
struct ibv_srq *try_create_srq(struct ibv_pd *domain);
void expect_ids(uint64_t first, int count);
int send_nothing(struct ibv_qp *qp, uint64_t id);
int receive_nothing(struct ibv_qp *qp, uint64_t id);
struct fake_cqe send_cqe(struct ibv_qp *qp, __u32 slot);
struct fake_cqe receive_cqe(struct ibv_qp *qp, __u32 slot);

/* A parent domain of the fixture's PD, whose allocators keep count. */
extern unsigned int program_allocations;
struct ibv_pd *create_counting_domain(void);

#endif
