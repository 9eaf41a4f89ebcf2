# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB

# libibverbs puts the number of its private ABI in a provider's file name.
# These cover rdma-core 39 to 65: one file, and a link for each later number.
set(private_abis 34 57 59 64 65)
list(JOIN private_abis "," abi_list)
list(POP_FRONT private_abis first_abi)

add_library(mfhca_provider MODULE
  abi/measure.c abi/register.c
  ah.c av_page.c buffer.c chips.c command.c context.c cq.c domain.c explain.c
  explain_post.c inject.c lock.c match.c mr.c poll.c post.c qp.c qp_attr.c
  query.c queue_memory.c records.c srq.c srq_resize.c wr.c xrc.c)
target_include_directories(mfhca_provider PRIVATE .)
# Packing a WQE's words into vectors takes more instructions than it saves.
target_compile_options(mfhca_provider PRIVATE -fno-tree-slp-vectorize)
target_compile_definitions(mfhca_provider PRIVATE
  "MFHCA_PRIVATE_ABIS=${abi_list}")
target_link_libraries(mfhca_provider PRIVATE
  PkgConfig::IBVERBS Threads::Threads ${CMAKE_DL_LIBS})
# libibverbs keeps pointers into a provider for good. Binding a symbol at its
# first call would take kilobytes of a caller's stack.
target_link_options(mfhca_provider PRIVATE LINKER:--as-needed,-z,nodelete,-z,now)
set_target_properties(mfhca_provider PROPERTIES
  OUTPUT_NAME mfhca-rdmav${first_abi}
  LIBRARY_OUTPUT_DIRECTORY "${MFHCA_BUILD_LIBDIR}")
install(TARGETS mfhca_provider DESTINATION "${MFHCA_LIBDIR}")

foreach(abi IN LISTS private_abis)
  set(link "${MFHCA_BUILD_LIBDIR}/libmfhca-rdmav${abi}.so")
  add_custom_command(TARGET mfhca_provider POST_BUILD
    COMMAND "${CMAKE_COMMAND}" -E create_symlink
      $<TARGET_FILE_NAME:mfhca_provider> "${link}")
  install(FILES "${link}" DESTINATION "${MFHCA_LIBDIR}")
endforeach()
