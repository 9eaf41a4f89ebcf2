/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* A method's attributes. An int is zero or a positive errno. */
#ifndef MFHCA_EMBEDDED_IOCTL_ATTRIBUTES_H
#define MFHCA_EMBEDDED_IOCTL_ATTRIBUTES_H

#include "ioctl.h"

#define MOST_ATTRIBUTES 5

enum attribute_kind {
	END_OF_ATTRIBUTES,
	INPUT,
	NUMBER, /* an input of whole 32-bit words, in place of a pointer */
	OUTPUT,
	HANDLE, /* of an object, or a descriptor; it is in place of a pointer */
};

struct attribute_spec {
	enum attribute_kind kind;
	__u16 id;
	bool is_mandatory;
	__u16 least_size, most_size;
};

/*
 * Copies of the caller's attributes, in the order of their specs. The originals
 * can change after their check, if only because an output lies over them.
 */
struct bundle {
	const struct ioctl_file *file;
	struct ib_uverbs_attr *attrs[MOST_ATTRIBUTES]; /* NULL if not given */
	struct ib_uverbs_attr copies[MOST_ATTRIBUTES];
	struct ib_uverbs_attr *originals[MOST_ATTRIBUTES];
};

/* After this, the caller's memory can be used as the specs say. */
int bundle_fill(struct bundle *bundle, const struct attribute_spec *specs,
		struct ib_uverbs_attr *given, unsigned int count);
/* Tells the caller which outputs are valid, and any new descriptor. */
void bundle_return(const struct bundle *bundle,
		   const struct attribute_spec *specs);

/* These let NULL pass, as an attribute of no bytes. */
static inline size_t attr_size(const struct ib_uverbs_attr *attr)
{
	return attr ? attr->len : 0;
}

/* Returns the end of the copy. */
void *attr_read(const struct ib_uverbs_attr *attr, void *to);
/* Of a NUMBER. */
__u64 attr_number(const struct ib_uverbs_attr *attr);
/* Fills @room bytes from @offset on, with zeros after the @size bytes. */
void attr_write_at(struct ib_uverbs_attr *attr, size_t offset, size_t room,
		   const void *from, size_t size);
void attr_write(struct ib_uverbs_attr *attr, const void *from, size_t size);

#endif
