# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
install(FILES mfhca.1 DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
install(FILES ib_mfhca.4 DESTINATION "${CMAKE_INSTALL_MANDIR}/man4")
install(FILES mfhca.7 DESTINATION "${CMAKE_INSTALL_MANDIR}/man7")
