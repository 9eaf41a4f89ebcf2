# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# The sanitizers take stack, and their allocator bears no interruption.
if(MFHCA_SANITIZE)
  return()
endif()

foreach(topic cancellation handlers)
  add_verbs_test(interruption_${topic} "${topic}.c;load.c" connectx arbel tavor)
endforeach()
add_verbs_test(interruption_stack stack.c connectx arbel tavor)
