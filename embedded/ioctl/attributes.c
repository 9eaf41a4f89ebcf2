// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Checking a call's attributes, and copying them in and out. */
#include <errno.h>
#include <stdint.h>
#include <sys/param.h>

#include "attributes.h"

static void *pointer_of(const struct ib_uverbs_attr *attr)
{
	return (void *)(uintptr_t)attr->data;
}

static bool is_inline(const struct ib_uverbs_attr *input)
{
	return input->len <= sizeof(input->data);
}

static bool has_size(const struct attribute_spec *spec, size_t size)
{
	return size >= spec->least_size && size <= spec->most_size &&
	       (spec->kind != NUMBER || size % sizeof(__u32) == 0);
}

static int take(struct bundle *bundle, const struct attribute_spec *specs,
		struct ib_uverbs_attr *original)
{
	const struct ib_uverbs_attr attr = *original;

	for (int i = 0; i < MOST_ATTRIBUTES && specs[i].kind; i++) {
		if (specs[i].id != attr.attr_id)
			continue;
		if (bundle->attrs[i] || attr.attr_data.reserved ||
		    !has_size(&specs[i], attr.len))
			return EINVAL;
		bundle->originals[i] = original;
		bundle->copies[i] = attr;
		bundle->attrs[i] = &bundle->copies[i];
		return 0;
	}
	return attr.flags & UVERBS_ATTR_F_MANDATORY ? EPROTONOSUPPORT : 0;
}

/* An output's attribute is written too, to say that the output is valid. */
static bool is_in_reach(const struct bundle *bundle, int i,
			enum attribute_kind kind)
{
	const struct ioctl_file *file = bundle->file;
	const struct ib_uverbs_attr *attr = bundle->attrs[i];

	if (kind == INPUT || kind == NUMBER)
		return is_inline(attr) ||
		       file->can_access(pointer_of(attr), attr->len, false);
	return file->can_access(bundle->originals[i], sizeof(*attr), true) &&
	       (!attr->len ||
		file->can_access(pointer_of(attr), attr->len, true));
}

int bundle_fill(struct bundle *bundle, const struct attribute_spec *specs,
		struct ib_uverbs_attr *given, unsigned int count)
{
	if (count &&
	    !bundle->file->can_access(given, count * sizeof(*given), false))
		return EFAULT;
	for (unsigned int i = 0; i < count; i++) {
		int error = take(bundle, specs, &given[i]);

		if (error)
			return error;
	}
	for (int i = 0; i < MOST_ATTRIBUTES; i++)
		if (specs[i].is_mandatory && !bundle->attrs[i])
			return EINVAL;
	for (int i = 0; i < MOST_ATTRIBUTES; i++)
		if (bundle->attrs[i] && !is_in_reach(bundle, i, specs[i].kind))
			return EFAULT;
	return 0;
}

void bundle_return(const struct bundle *bundle,
		   const struct attribute_spec *specs)
{
	for (int i = 0; i < MOST_ATTRIBUTES; i++) {
		if (!bundle->attrs[i])
			continue;
		if (specs[i].kind == OUTPUT)
			bundle->originals[i]->flags = bundle->attrs[i]->flags;
		else if (specs[i].kind == HANDLE)
			bundle->originals[i]->data = bundle->attrs[i]->data;
	}
}

void *attr_read(const struct ib_uverbs_attr *attr, void *to)
{
	if (!attr)
		return to;
	return mempcpy(to, is_inline(attr) ? &attr->data : pointer_of(attr),
		       attr->len);
}

__u64 attr_number(const struct ib_uverbs_attr *attr)
{
	__u32 narrow = 0;

	if (attr_size(attr) == sizeof(attr->data))
		return attr->data;
	attr_read(attr, &narrow);
	return narrow;
}

void attr_write_at(struct ib_uverbs_attr *attr, size_t offset, size_t room,
		   const void *from, size_t size)
{
	attr->flags |= UVERBS_ATTR_F_VALID_OUTPUT;
	if (!room)
		return;
	memset(pointer_of(attr) + offset, 0, room);
	memcpy(pointer_of(attr) + offset, from, MIN(size, room));
}

void attr_write(struct ib_uverbs_attr *attr, const void *from, size_t size)
{
	if (attr)
		attr_write_at(attr, 0, attr->len, from, size);
}
