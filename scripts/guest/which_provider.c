// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Prints each verbs device, and the library whose code drives it. */
#include <dlfcn.h>
#include <err.h>
#include <stdio.h>

#include <infiniband/verbs.h>

int main(void)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);

	if (!devices)
		err(1, "cannot list the devices");
	for (; *devices; devices++) {
		struct ibv_context *context = ibv_open_device(*devices);
		Dl_info library;

		if (!context)
			err(1, "cannot open %s", (*devices)->name);
		if (!dladdr(context->ops.post_send, &library))
			errx(1, "%s has no provider", (*devices)->name);
		printf("%s %s\n", (*devices)->name, library.dli_fname);
		ibv_close_device(context);
	}
	return 0;
}
