/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/*
 * The vfio-user protocol. Its messages are in the host's byte order, and where
 * no body is given here, it is the structure of the kernel's ioctl.
 */
#ifndef MFHCA_VFIO_PROTOCOL_H
#define MFHCA_VFIO_PROTOCOL_H

#include <linux/types.h>
#include <linux/vfio.h>

/* What this server takes. */
#define VFIO_USER_MAX_FDS  16
#define VFIO_USER_MAX_DATA 4096
#define VFIO_USER_MAX_BODY 8192

struct vfio_user_header {
	__u16 id;
	__u16 command;
	__u32 size; /* with this header */
	__u32 flags;
	__u32 error;
};

#define VFIO_USER_TYPE	   0xfU
#define VFIO_USER_REPLY	   0x1U
#define VFIO_USER_NO_REPLY 0x10U
#define VFIO_USER_ERROR	   0x20U

enum vfio_user_command {
	VFIO_USER_VERSION = 1,
	VFIO_USER_DMA_MAP = 2,
	VFIO_USER_DMA_UNMAP = 3,
	VFIO_USER_DEVICE_INFO = 4,
	VFIO_USER_REGION_INFO = 5,
	VFIO_USER_IRQ_INFO = 7,
	VFIO_USER_SET_IRQS = 8,
	VFIO_USER_READ = 9,
	VFIO_USER_WRITE = 10,
	VFIO_USER_RESET = 13,
	VFIO_USER_WRITE_MANY = 15,
};

struct vfio_user_version {
	__u16 major;
	__u16 minor;
	char capabilities[]; /* JSON, with a final zero */
};

struct vfio_user_device_info {
	__u32 argsz;
	__u32 flags;
	__u32 regions;
	__u32 interrupts;
};

struct vfio_user_dma_map {
	__u32 argsz;
	__u32 flags;
	__u64 offset; /* into the descriptor */
	__u64 bus;
	__u64 size;
};

struct vfio_user_dma_unmap {
	__u32 argsz;
	__u32 flags;
	__u64 bus;
	__u64 size;
};

/* The data of a write follows, and that of a read follows in its reply. */
struct vfio_user_access {
	__u64 offset;
	__u32 region;
	__u32 size;
};

struct vfio_user_write_many {
	__u64 count;
	struct vfio_user_small_write {
		struct vfio_user_access access;
		__u64 data;
	} writes[];
};

#endif
