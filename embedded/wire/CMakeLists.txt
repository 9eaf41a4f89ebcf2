# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
add_library(mfhca_wire_borrower STATIC borrower.c udp.c)
target_include_directories(mfhca_wire_borrower PUBLIC ${PROJECT_SOURCE_DIR}/embedded)
target_link_libraries(mfhca_wire_borrower PUBLIC mfhca_bus ${CMAKE_DL_LIBS})

add_library(mfhca_wire STATIC groups.c receiver.c sockets.c steering.c wire.c)
target_link_libraries(mfhca_wire PUBLIC mfhca_wire_borrower mfhca_fabric)
