// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "handles.h"

#define FIRST_ROOM 64

int handle_new(struct handles *handles, void *object, u32 *handle)
{
	if (handles->used == handles->room) {
		u32 more = handles->room ?: FIRST_ROOM;
		void **grown = reallocarray(
			handles->objects, handles->room + more, sizeof(*grown));

		if (!grown)
			return -ENOMEM;
		memset(grown + handles->room, 0, more * sizeof(*grown));
		handles->objects = grown;
		handles->room += more;
	}
	while (handles->objects[handles->first_free])
		handles->first_free++;
	*handle = handles->first_free;
	handles->objects[*handle] = object;
	handles->used++;
	return 0;
}

void *handle_find(const struct handles *handles, u32 handle)
{
	return handle < handles->room ? handles->objects[handle] : NULL;
}

void handle_free(struct handles *handles, u32 handle)
{
	handles->objects[handle] = NULL;
	if (handle < handles->first_free)
		handles->first_free = handle;
	if (!--handles->used) {
		free(handles->objects);
		*handles = (struct handles){};
	}
}
