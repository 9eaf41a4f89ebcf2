// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* The files and system calls through which libibverbs reaches the mock. */
#undef _FORTIFY_SOURCE
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/ib_user_ioctl_verbs.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/rdma_user_ioctl_cmds.h>

#include <mfhca/abi.h>

#include "mock.h"

#define NODE "/dev/infiniband/uverbs0"

/* libibverbs reads SYSFS_PATH once, so it stays the same within a process. */
static char root[64];

static void put_file(const char *name, const char *format, unsigned int value)
{
	char path[PATH_MAX];
	FILE *file;

	snprintf(path, sizeof(path), "%s/class/%s", root, name);
	for (char *end = path + strlen(root); (end = strchr(end + 1, '/'));) {
		*end = 0;
		mkdir(path, 0700);
		*end = '/';
	}
	file = fopen(path, "w");
	assert_non_null(file);
	fprintf(file, format, value);
	fclose(file);
}

void mock_plug(unsigned int pci_device, unsigned int abi_version)
{
	if (*root) {
		assert_int_equal(mkdir(root, 0700), 0);
	} else {
		strcpy(root, P_tmpdir "/mfhca-mock-XXXXXX");
		assert_non_null(mkdtemp(root));
	}
	put_file("infiniband_verbs/abi_version", "%u\n",
		 IB_USER_VERBS_ABI_VERSION);
	put_file("infiniband_verbs/uverbs0/abi_version", "%u\n", abi_version);
	put_file("infiniband_verbs/uverbs0/dev", "0:%u\n", 0);
	put_file("infiniband_verbs/uverbs0/ibdev", "renamed%u\n", 0);
	put_file("infiniband/renamed0/node_type", "%u: CA\n", IBV_NODE_CA);
	put_file("infiniband/renamed0/device/modalias",
		 "pci:v000015B3d%08Xsv000015B3sd00000000bc0Csc06i00\n",
		 pci_device);
	setenv("SYSFS_PATH", root, 1);
	setenv("RDMAV_DRIVERS", PROVIDER, 1);
	mock = (struct mock){
		.cmd_fd = -1,
		.driver_id = abi_version >= MFHCA_ABI_INFINIHOST ?
				     MFHCA_DRIVER_ID :
			     abi_version == 1 ? RDMA_DRIVER_MTHCA :
						RDMA_DRIVER_MLX4,
	};
}

static int remove_entry(const char *path, const struct stat *status, int kind,
			struct FTW *place)
{
	return remove(path);
}

void mock_unplug(void)
{
	mock.cmd_fd = -1;
	assert_int_equal(nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
}

__u64 mock_take_doorbell(unsigned int offset)
{
	__be64 doorbell, zero = 0;

	assert_int_equal(pread(mock.cmd_fd, &doorbell, 8, offset), 8);
	assert_int_equal(pwrite(mock.cmd_fd, &zero, 8, offset), 8);
	return mfhca_from_be64(doorbell);
}

static int fail_with(int err)
{
	errno = err;
	return -1;
}

/* Without netlink libibverbs goes by sysfs, and sees no real device. */
EXPORTED int socket(int domain, int type, int protocol)
{
	return fail_with(EPROTONOSUPPORT);
}

/* Nothing in these programs creates a file this way, so there is no mode. */
EXPORTED int open(const char *path, int flags, ...)
{
	if (strcmp(path, NODE))
		return openat(AT_FDCWD, path, flags, 0600);
	mock.cmd_fd = memfd_create("uar", MFD_CLOEXEC);
	assert_int_equal(ftruncate(mock.cmd_fd, 4 * sysconf(_SC_PAGESIZE)), 0);
	return mock.cmd_fd;
}

EXPORTED int stat(const char *path, struct stat *status)
{
	return fstatat(AT_FDCWD, strcmp(path, NODE) ? path : "/dev/null",
		       status, 0);
}

EXPORTED int fstat(int fd, struct stat *status)
{
	return fd == mock.cmd_fd ? stat(NODE, status) :
				   fstatat(fd, "", status, AT_EMPTY_PATH);
}

static int invoke_write(struct ib_uverbs_ioctl_hdr *header)
{
	/* Core in, core out, the number, driver in, driver out. */
	void *parts[5] = {};

	assert_int_equal(header->length,
			 sizeof(*header) +
				 header->num_attrs * sizeof(*header->attrs));
	assert_int_equal(header->driver_id, mock.driver_id);
	for (unsigned int i = 0; i < header->num_attrs; i++) {
		struct ib_uverbs_attr *attr = &header->attrs[i];
		unsigned int part =
			attr->attr_id < UVERBS_ATTR_UHW_IN ?
				attr->attr_id :
				attr->attr_id - UVERBS_ATTR_UHW_IN + 3;
		bool is_inline = attr->len <= 8 && part != 1 && part != 4;

		assert_in_range(part, 0, 4);
		parts[part] = is_inline ? &attr->data :
					  (void *)(uintptr_t)attr->data;
	}
	/* libibverbs probes with a command that has no request. */
	if (!parts[0])
		return ENOSPC;
	/* As Linux 7.3 does. */
	if (*(__u64 *)parts[2] == IB_USER_VERBS_CMD_GET_CONTEXT)
		return EBADF;
	mock.ioctls++;
	return mock_command(*(__u64 *)parts[2], parts[0], parts[3], parts[1],
			    parts[4]);
}

EXPORTED int ioctl(int fd, unsigned long request, ...)
{
	void *argument;
	va_list list;
	int err;

	va_start(list, request);
	argument = va_arg(list, void *);
	va_end(list);
	if (fd < 0 || fd != mock.cmd_fd || mock.no_ioctl)
		return syscall(SYS_ioctl, fd, request, argument);
	assert_int_equal(request, RDMA_VERBS_IOCTL);
	err = invoke_write(argument);
	return err ? fail_with(err) : 0;
}

#define SIZES(NAME, name)                                  \
	[IB_USER_VERBS_CMD_##                              \
		NAME] = { sizeof(struct ib_uverbs_##name), \
			  sizeof(struct ib_uverbs_##name##_resp) }

static int write_extended(const struct ib_uverbs_cmd_hdr *header, size_t size)
{
	const struct ib_uverbs_ex_cmd_hdr *extension = (void *)(header + 1);
	void *response = (void *)(uintptr_t)extension->response;
	const void *request = extension + 1;

	assert_int_equal(
		request - (void *)header +
			8 * (header->in_words + extension->provider_in_words),
		size);
	assert_int_equal(!response, !header->out_words);
	return mock_command(header->command, request,
			    request + 8 * header->in_words, response,
			    extension->provider_out_words ?
				    response + 8 * header->out_words :
				    NULL);
}

EXPORTED ssize_t write(int fd, const void *data, size_t size)
{
	/* Of the commands that have a response. */
	static const struct {
		size_t request, response;
	} sizes[IB_USER_VERBS_CMD_THRESHOLD] = {
		SIZES(GET_CONTEXT, get_context), SIZES(ALLOC_PD, alloc_pd),
		SIZES(REG_MR, reg_mr),		 SIZES(DESTROY_CQ, destroy_cq),
		SIZES(DESTROY_QP, destroy_qp),
	};
	const struct ib_uverbs_cmd_hdr *header = data;
	const void *request = header + 1;
	void *response = NULL, *driver_response = NULL;
	int err;

	if (fd != mock.cmd_fd)
		return syscall(SYS_write, fd, data, size);
	mock.writes++;
	if (header->command & IB_USER_VERBS_CMD_FLAG_EXTENDED) {
		err = write_extended(header, size);
		return err ? fail_with(err) : (ssize_t)size;
	}
	assert_int_equal(header->in_words * 4, size);
	assert_true(header->out_words * 4 >= sizes[header->command].response);
	if (header->out_words) {
		response = *(void *const *)request;
		driver_response = response + sizes[header->command].response;
	}
	err = mock_command(header->command, request,
			   request + sizes[header->command].request, response,
			   driver_response);
	return err ? fail_with(err) : (ssize_t)size;
}
