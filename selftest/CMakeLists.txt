# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB

# What `mfhca selftest` becomes. It is a program of its own so that the command,
# which is also every daemon and server, does not load libibverbs.
add_executable(mfhca_selftest checks.c main.c pair.c port.c requests.c)
target_compile_definitions(mfhca_selftest PRIVATE MFHCA_VERSION="${PROJECT_VERSION}")
target_link_libraries(mfhca_selftest PRIVATE PkgConfig::IBVERBS ${CMAKE_DL_LIBS})
set_target_properties(mfhca_selftest PROPERTIES
  OUTPUT_NAME mfhca-selftest
  RUNTIME_OUTPUT_DIRECTORY "${MFHCA_BUILD_LIBDIR}")
install(TARGETS mfhca_selftest DESTINATION "${MFHCA_LIBDIR}")
