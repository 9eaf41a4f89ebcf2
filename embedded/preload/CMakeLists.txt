# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
include(versions.cmake)
write_versions(dlsym glob glob64 nftw nftw64 posix_spawn posix_spawnp realpath)

add_library(mfhca_preload MODULE
  children.c cm.c cm_acks.c cm_library.c cm_refusals.c
  device.c environment.c events.c fts.c ftw.c interruption.c
  ioctl.c join.c leaks.c listing.c mapped_files.c mapping_probe.c maps.c netlink.c
  open.c paths.c populate.c procfs.c provider_hooks.c real.c redirect.c session.c status.c
  thread.c truncate.c umad.c uverbs.c
  memory/allocator.c memory/blocks.c memory/fork.c memory/heap.c memory/keep.c memory/lock.c
  memory/lookup.c memory/mappings.c memory/parts.c memory/pins.c memory/range.c memory/sites.c
  memory/snapshot.c memory/unloading.c)
target_compile_definitions(mfhca_preload PRIVATE
  MFHCA_PROVIDER_FILE="$<TARGET_FILE_NAME:mfhca_provider>")
target_include_directories(mfhca_preload PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
# Link-time optimisation may part a .symver directive from its function.
target_compile_options(mfhca_preload PRIVATE -fno-lto)
# Its tail call must be one in every kind of build.
set_source_files_properties(memory/lookup.c PROPERTIES
  COMPILE_OPTIONS "-O2;-foptimize-sibling-calls;-fno-sanitize=all")
target_link_libraries(mfhca_preload PRIVATE mfhca_bus mfhca_ioctl mfhca_program mfhca_protocol
  mfhca_wire_borrower ${CMAKE_DL_LIBS})
target_link_options(mfhca_preload PRIVATE
  LINKER:--as-needed,-z,now "LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/exports.map")
set_target_properties(mfhca_preload PROPERTIES
  OUTPUT_NAME mfhca-preload
  LIBRARY_OUTPUT_DIRECTORY "${MFHCA_BUILD_LIBDIR}")
install(TARGETS mfhca_preload DESTINATION "${MFHCA_LIBDIR}")
