# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
add_library(mfhca_vfio STATIC
  connection.c dma.c interrupt.c keeper.c message.c pci.c server.c)
target_link_libraries(mfhca_vfio PUBLIC mfhca_card)
