/* SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB */
/* Small numbers for objects: librdmacm cannot index more than 65,536. */
#ifndef MFHCA_EMBEDDED_CM_UCMA_HANDLES_H
#define MFHCA_EMBEDDED_CM_UCMA_HANDLES_H

#include <linux/types.h>

struct handles {
	void **objects;
	u32 room, used;
	u32 first_free; /* none below this is */
};

int handle_new(struct handles *handles, void *object, u32 *handle);
void *handle_find(const struct handles *handles, u32 handle);
void handle_free(struct handles *handles, u32 handle);

#endif
