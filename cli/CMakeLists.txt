# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
file(RELATIVE_PATH libdir_from_bindir
  "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}/mfhca")

add_executable(mfhca bind.c control.c main.c options.c parent.c relay.c run.c
  selftest.c serve.c show.c table.c traffic.c values.c)
target_compile_definitions(mfhca PRIVATE
  MFHCA_VERSION="${PROJECT_VERSION}"
  MFHCA_LIBDIR_FROM_BINDIR="${libdir_from_bindir}")
target_link_libraries(mfhca PRIVATE mfhca_daemon mfhca_program mfhca_vfio)
add_dependencies(mfhca mfhca_preload mfhca_provider mfhca_selftest)
set_target_properties(mfhca PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${MFHCA_BUILD_BINDIR}")
install(TARGETS mfhca)
install(FILES completion.bash RENAME mfhca
  DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions")
