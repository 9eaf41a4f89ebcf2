// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Starts a kernel in place of the running one, whose drivers are shut down. */
#include <err.h>
#include <fcntl.h>
#include <string.h>
#include <sys/reboot.h>
#include <sys/syscall.h>
#include <unistd.h>

static int open_or_fail(const char *path)
{
	int fd = open(path, O_RDONLY);

	if (fd < 0)
		err(1, "cannot open %s", path);
	return fd;
}

int main(int argc, char **argv)
{
	if (argc != 4)
		errx(1, "usage: kexec KERNEL INITRAMFS COMMAND_LINE");
	if (syscall(SYS_kexec_file_load, open_or_fail(argv[1]),
		    open_or_fail(argv[2]), strlen(argv[3]) + 1, argv[3], 0UL))
		err(1, "cannot load %s", argv[1]);
	reboot(RB_KEXEC);
	err(1, "cannot start %s", argv[1]);
}
