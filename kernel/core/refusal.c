// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include "core/device.h"

int mfhca_check_ranges(const struct mfhca_dev *dev, const char *verb,
		       const struct mfhca_range *ranges, size_t count)
{
	const struct mfhca_range *range;

	for (range = ranges; range < ranges + count; range++) {
		if (range->value > range->most)
			return mfhca_refuse(
				dev, EINVAL,
				"%s: %s is %u, over the limit of %u", verb,
				range->name, range->value, range->most);
		if (range->value < range->least)
			return mfhca_refuse(
				dev, EINVAL,
				"%s: %s is %u, and must be at least %u", verb,
				range->name, range->value, range->least);
	}
	return 0;
}

int mfhca_take_number(const struct mfhca_dev *dev,
		      struct mfhca_numbers *numbers, const char *kind,
		      u32 *number)
{
	if (!mfhca_numbers_get(numbers, number))
		return 0;
	return mfhca_refuse(dev, ENOMEM, "make another %s: all %u are in use",
			    kind, mfhca_numbers_capacity(numbers));
}
