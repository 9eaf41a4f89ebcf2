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

#endif
