# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
add_library(mfhca_ioctl STATIC attributes.c methods.c)
target_link_libraries(mfhca_ioctl PUBLIC mfhca_protocol)
