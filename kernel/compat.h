/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* All that differs between the releases of Linux that the driver builds for. */
#ifndef MFHCA_COMPAT_H
#define MFHCA_COMPAT_H

#include <linux/pci.h>
#include <linux/version.h>
#include <rdma/uverbs_ioctl.h>

#ifndef PCI_IRQ_INTX
#define PCI_IRQ_INTX PCI_IRQ_LEGACY
#endif

/* Before these came, the RDMA core refused a region's rights to flush. */
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 2, 0)
#define MFHCA_CORE_HAS_FLUSH true
#else
#define MFHCA_CORE_HAS_FLUSH	   false
#define IB_ACCESS_FLUSH_GLOBAL	   BIT(8)
#define IB_ACCESS_FLUSH_PERSISTENT BIT(9)
#define IB_DEVICE_FLUSH_GLOBAL	   BIT_ULL(38)
#define IB_DEVICE_FLUSH_PERSISTENT BIT_ULL(39)
#define IB_DEVICE_ATOMIC_WRITE	   BIT_ULL(40)
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 3, 0)
#define vm_flags_clear(vma, flags) ((vma)->vm_flags &= ~(flags))
#endif

/* The last argument of create_cq, which is NULL if the kernel calls. */
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 11, 0)
#define mfhca_cq_caller	       uverbs_attr_bundle
#define mfhca_cq_udata(caller) (&(caller)->driver_udata)
#else
#define mfhca_cq_caller	       ib_udata
#define mfhca_cq_udata(caller) (caller)
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 17, 0)
#define system_percpu_wq system_wq
#endif

/* The last parameters of reg_user_mr. With no alloc_dmah, @dmah is NULL. */
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 17, 0)
#define MFHCA_REG_MR_CALLER struct ib_dmah *dmah, struct ib_udata *udata
#else
#define MFHCA_REG_MR_CALLER struct ib_udata *udata
#endif

/* Since the renaming, the kernel resizes no CQ of its own. */
#if LINUX_VERSION_CODE >= KERNEL_VERSION(7, 1, 0)
#define mfhca_cqe_count unsigned int
#else
#define mfhca_cqe_count int
#define resize_user_cq	resize_cq
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(7, 2, 0)
#define ib_umem_get_va ib_umem_get
#endif

#endif
