/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Errnos in place of pointers. */
#ifndef MFHCA_LINUX_ERR_H
#define MFHCA_LINUX_ERR_H

#include <linux/kernel.h>

#define MAX_ERRNO 4095

static inline void *ERR_PTR(long error)
{
	return (void *)error;
}

static inline long PTR_ERR(const void *pointer)
{
	return (long)pointer;
}

#define ERR_CAST(pointer) ((void *)(pointer))

static inline bool IS_ERR(const void *pointer)
{
	return PTR_ERR(pointer) < 0 && PTR_ERR(pointer) >= -MAX_ERRNO;
}

static inline int PTR_ERR_OR_ZERO(const void *pointer)
{
	return IS_ERR(pointer) ? PTR_ERR(pointer) : 0;
}

#endif
