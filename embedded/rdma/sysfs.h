/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* What the writers of the stand-in for sysfs share. @sys is its top. */
#ifndef MFHCA_EMBEDDED_RDMA_SYSFS_H
#define MFHCA_EMBEDDED_RDMA_SYSFS_H

#include "protocol.h"

#define NAME_SIZE 192

#define PCI_BUS	 PCI_DOMAIN ":00"
#define PCI_ROOT "devices/pci" PCI_BUS
/* Takes the number of a card, plus one. */
#define PCI_SLOT PCI_BUS ":%02x.0"
/* Where a device hangs that no bus has. */
#define NO_PARENT "devices/virtual"

/* A directory that is being filled. The first error sticks. */
struct directory {
	int fd;
	int *error;
};

/* sysfs_files.c. If @failed, errno becomes the directory's error. */
void note(const struct directory *directory, bool failed);
/* Makes a directory, with its parents. Close it with leave(). */
__attribute__((format(printf, 2, 3))) struct directory enter(
	const struct directory *parent, const char *format, ...);
void leave(const struct directory *directory);
__attribute__((format(printf, 3, 4))) void put(
	const struct directory *directory, const char *name, const char *format,
	...);
void put_bytes(const struct directory *directory, const char *name,
	       const void *bytes, size_t size);
__attribute__((format(printf, 3, 4))) void put_link(
	const struct directory *directory, const char *name, const char *format,
	...);
/* Makes @name, in the directory @from, a relative link to @to. */
void link_across(const struct directory *sys, const char *from,
		 const char *name, const char *to);
/* Makes a class's device below @parent, and lists it in the class. */
struct directory enter_class(const struct directory *sys, const char *parent,
			     const char *class, const char *name);

/* sysfs_pci.c */
void add_pci_bus(const struct directory *sys);
void add_pci_function(const struct directory *sys, const char *path,
		      const struct card_model *model);

#endif
