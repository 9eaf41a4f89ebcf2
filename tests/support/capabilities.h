/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Giving up a capability, for the tests of what needs it. */
#ifndef MFHCA_TESTS_SUPPORT_CAPABILITIES_H
#define MFHCA_TESTS_SUPPORT_CAPABILITIES_H

#include <errno.h>
#include <linux/capability.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Root loses the capability, and others never had it. Returns an errno. */
static inline int drop_capability(int capability)
{
	struct __user_cap_header_struct header = {
		.version = _LINUX_CAPABILITY_VERSION_3
	};
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

	if (syscall(SYS_capget, &header, sets))
		return errno;
	sets->effective &= ~(1U << capability);
	return syscall(SYS_capset, &header, sets) ? errno : 0;
}

#endif
