// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Runs a command to which process_vm_readv() and its twin are refused, and
 * PROCMAP_QUERY too.
 */
#include <stdio.h>

#include "hosting.h"

int main(int argc, char **argv)
{
	if (argc < 2) {
		fprintf(stderr, "usage: %s COMMAND...\n", argv[0]);
		return EXIT_FAILURE;
	}
	refuse_process_vm_calls(NULL, NULL);
	refuse_mapping_queries();
	execvp(argv[1], argv + 1);
	perror(argv[1]);
	return EXIT_FAILURE;
}
