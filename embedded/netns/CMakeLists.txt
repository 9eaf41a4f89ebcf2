# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
add_library(mfhca_netns STATIC ip.c netlink.c netns.c route.c)
target_include_directories(mfhca_netns PUBLIC ..)
target_link_libraries(mfhca_netns PUBLIC Threads::Threads)
