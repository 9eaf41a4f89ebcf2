# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
add_library(mfhca_program STATIC program.c)
target_include_directories(mfhca_program INTERFACE ..)
