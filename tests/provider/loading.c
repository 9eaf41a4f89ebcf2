// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Which devices and which libraries the provider takes. Other libraries are
 * made by altering the functions that the provider looks up in the real one.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <mfhca/abi.h>
#include <mfhca/hw/regs.h>

#include "../support/provider/mock.h"

#define SLOTS 128

static enum library {
	AS_INSTALLED,
	UNKNOWN_PRIVATE_ABI,
	ONE_MORE_OP, /* in front, so that every slot moves */
	FEWER_OPS,
	SHARED_SLOTS,
	CONTEXT_GROWN_AT_ITS_END,
} library;

static void (*real_set_ops)(void *extended, void *const *slots);
static void *(*real_alloc)(struct ibv_device *device, int fd, size_t size,
			   void *offset, uint32_t driver_id);

static void set_ops(void *extended, void *const *slots)
{
	void *altered[SLOTS] = {};

	for (int i = 0; i < SLOTS - 1; i++) {
		if (library == FEWER_OPS)
			altered[i] = i < 40 ? slots[i] : NULL;
		else if (library == SHARED_SLOTS)
			altered[i] = slots[i & ~1];
		else
			altered[i] = slots[i + (library == ONE_MORE_OP)];
	}
	real_set_ops(extended, altered);
}

static void *alloc_context(struct ibv_device *device, int fd, size_t size,
			   void *offset, uint32_t driver_id)
{
	uintptr_t *words = real_alloc(device, fd, size, offset, driver_id);

	/* The size comes just before the ibv_context. */
	if (library == CONTEXT_GROWN_AT_ITS_END)
		((uintptr_t *)memmem(words, size, &device,
				     sizeof(device)))[-1] += 8;
	return words;
}

EXPORTED void *dlvsym(void *handle, const char *name, const char *version)
{
	void *(*real)(void *, const char *, const char *) =
		dlsym(RTLD_NEXT, "dlvsym");
	void *found = real(handle, name, version);

	if (!found || library == UNKNOWN_PRIVATE_ABI)
		return NULL;
	if (!strcmp(name, "verbs_set_ops")) {
		real_set_ops = found;
		return set_ops;
	}
	if (!strcmp(name, "_verbs_init_and_alloc_context")) {
		real_alloc = found;
		return alloc_context;
	}
	return found;
}

static int open_and_use(void)
{
	context = open_mock();
	if (!context)
		return errno;
	cq = ibv_create_cq(context, 1, NULL, NULL, 0);
	return cq ? ibv_destroy_cq(cq) : errno;
}

static int list_devices(void)
{
	return ibv_get_device_list(NULL) ? 0 : errno;
}

/* libibverbs loads its providers once, so each attempt has its own process. */
static int attempt(int (*action)(void), unsigned int pci_device,
		   unsigned int abi_version, char *said, size_t size)
{
	int messages = memfd_create("stderr", 0), status;
	pid_t child;

	mock_plug(pci_device, abi_version);
	child = fork();
	if (!child) {
		dup2(messages, STDERR_FILENO);
		_exit(action());
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	mock_unplug();
	memset(said, 0, size);
	assert_true(pread(messages, said, size - 1, 0) >= 0);
	close(messages);
	assert_true(WIFEXITED(status));
	return WEXITSTATUS(status);
}

static void expect_open(enum library with, int err, const char *message)
{
	char said[1024];

	library = with;
	assert_int_equal(attempt(open_and_use, MFHCA_PCI_ARBEL,
				 MFHCA_ABI_INFINIHOST, said, sizeof(said)),
			 err);
	/* A device that is left over may draw remarks from other providers. */
	if (err == ENODEV)
		said[strlen(message)] = 0;
	assert_string_equal(said, message);
}

static void our_device_opens_in_silence_under_any_name(void **state)
{
	expect_open(AS_INSTALLED, 0, "");
}

static void a_library_with_a_new_operation_is_measured(void **state)
{
	expect_open(ONE_MORE_OP, 0, "");
}

static void an_unknown_layout_gets_a_message(void **state)
{
	const char *message =
		"mfhca: cannot open renamed0: this libibverbs has an unknown layout\n";

	expect_open(FEWER_OPS, EPROTO, message);
	expect_open(SHARED_SLOTS, EPROTO, message);
	expect_open(CONTEXT_GROWN_AT_ITS_END, EPROTO, message);
}

static void an_unknown_private_abi_gets_a_message(void **state)
{
	expect_open(UNKNOWN_PRIVATE_ABI, ENODEV,
		    "mfhca: this libibverbs has an unknown private ABI\n");
}

static void other_devices_are_left_alone_in_silence(void **state)
{
	char said[1024];

	library = AS_INSTALLED;
	/* The same chip, under the stock driver. */
	assert_int_equal(attempt(list_devices, MFHCA_PCI_ARBEL, 1, said,
				 sizeof(said)),
			 0);
	assert_string_equal(said, "");
	assert_int_equal(attempt(open_and_use, 0xffff, MFHCA_ABI_INFINIHOST,
				 said, sizeof(said)),
			 ENODEV);
	assert_string_equal(said, "");
}

static const struct {
	unsigned int pci_device, version;
} stock[CHIPS] = {
	{ MFHCA_PCI_TAVOR, 1 },
	{ MFHCA_PCI_ARBEL, 1 },
	{ MFHCA_PCI_CONNECTX, 3 },
	{ MFHCA_PCI_CONNECTX, 4 },
};

static const char *claim = "1";

static int claim_and_use(void)
{
	setenv("MFHCA_CLAIM_STOCK", claim, 1);
	return open_and_use();
}

static void the_stock_driver_is_claimed_on_request_by_its_own_id(void **state)
{
	char said[1024];

	library = AS_INSTALLED;
	for (chip = 0; chip < CHIPS; chip++) {
		assert_int_equal(attempt(claim_and_use, stock[chip].pci_device,
					 stock[chip].version, said,
					 sizeof(said)),
				 0);
		assert_string_equal(said, "");
	}
	chip = ARBEL;
	assert_int_equal(attempt(claim_and_use, 0xffff, 1, said, sizeof(said)),
			 ENODEV);
}

static void the_request_may_be_spelled_in_the_usual_ways(void **state)
{
	static const struct {
		const char *value;
		bool claims;
	} requests[] = { { " Yes ", true }, { "TRUE", true }, { "on", true },
			 { "0", false },    { "no", false },  { "", false } };
	char said[1024];

	library = AS_INSTALLED;
	chip = ARBEL;
	for (size_t i = 0; i < sizeof(requests) / sizeof(*requests); i++) {
		claim = requests[i].value;
		assert_int_equal(!attempt(claim_and_use, stock[chip].pci_device,
					  stock[chip].version, said,
					  sizeof(said)),
				 requests[i].claims);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(our_device_opens_in_silence_under_any_name),
		cmocka_unit_test(a_library_with_a_new_operation_is_measured),
		cmocka_unit_test(an_unknown_layout_gets_a_message),
		cmocka_unit_test(an_unknown_private_abi_gets_a_message),
		cmocka_unit_test(other_devices_are_left_alone_in_silence),
		cmocka_unit_test(
			the_stock_driver_is_claimed_on_request_by_its_own_id),
		cmocka_unit_test(the_request_may_be_spelled_in_the_usual_ways),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
