# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# tests/vm/test_answers.py runs this, embedded and in a guest.
pkg_check_modules(RDMACM REQUIRED IMPORTED_TARGET librdmacm)

add_executable(observer addresses.c cm.c counters.c cq.c device.c ioctl.c main.c
  memory.c netlink.c qp.c removal.c srq.c sysfs.c transitions.c work.c xrc.c)
target_link_libraries(observer PRIVATE PkgConfig::RDMACM PkgConfig::IBVERBS)
