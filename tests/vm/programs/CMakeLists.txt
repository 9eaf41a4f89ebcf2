# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# For guests to run. Kbuild makes kernel_user.c and tavor_bridge.c.
add_executable(vm_workload workload.c)
target_link_libraries(vm_workload PRIVATE PkgConfig::IBVERBS)

add_executable(vm_untrusted raw.c untrusted.c)
target_include_directories(vm_untrusted PRIVATE
  "${PROJECT_SOURCE_DIR}/providers/mfhca")

add_executable(vm_lifecycle lifecycle.c)
target_link_libraries(vm_lifecycle PRIVATE PkgConfig::IBVERBS)

add_executable(vm_many_cqs many_cqs.c)
target_link_libraries(vm_many_cqs PRIVATE PkgConfig::IBVERBS)

add_executable(vm_huge_pages huge_pages.c)
target_link_libraries(vm_huge_pages PRIVATE verbs_fixture)
