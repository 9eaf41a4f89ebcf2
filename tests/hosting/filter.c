// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "hosting.h"

/* Whatever the size of its argument. */
#define QUERY_MASK   0xffff
#define QUERY_NUMBER ('f' << 8 | 17)
#define LOW_HALF     (BYTE_ORDER == BIG_ENDIAN ? 4 : 0)

static void install(struct sock_filter *steps, unsigned short count)
{
	struct sock_fprog program = { count, steps };

	assert_int_equal(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
	assert_int_equal(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program),
			 0);
}

int refuse_process_vm_calls(struct end *end, void *unused)
{
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
			 offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_process_vm_readv, 2, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_process_vm_writev, 1, 0),
		BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM),
	};

	install(steps, ARRAY_SIZE(steps));
	assert_int_equal(process_vm_readv(getpid(), NULL, 0, NULL, 0, 0), -1);
	return 0;
}

void refuse_mapping_queries(void)
{
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
			 offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_ioctl, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
			 offsetof(struct seccomp_data, args[1]) + LOW_HALF),
		BPF_STMT(BPF_ALU | BPF_AND, QUERY_MASK),
		BPF_JUMP(BPF_JMP | BPF_JEQ, QUERY_NUMBER, 1, 0),
		BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | ENOTTY),
	};

	install(steps, ARRAY_SIZE(steps));
	assert_int_equal(ioctl(-1, QUERY_NUMBER), -1);
	assert_int_equal(errno, ENOTTY);
}
