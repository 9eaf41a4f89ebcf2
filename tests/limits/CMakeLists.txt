# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
foreach(topic counts messages sizes wraps)
  add_verbs_test(limits_${topic} ${topic}.c connectx arbel tavor)
endforeach()
# That one sets the counters of the provider and the card.
target_include_directories(limits_wraps PRIVATE
  "${PROJECT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/providers/mfhca")
