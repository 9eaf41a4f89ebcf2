# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
add_executable(bare_write bare_write.c)
