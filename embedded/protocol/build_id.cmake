# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
# Writes OUTPUT with a digest of the files in INPUTS.
foreach(input IN LISTS INPUTS)
  file(SHA256 "${input}" digest)
  string(APPEND digests "${digest}")
endforeach()
string(SHA256 digest "${digests}")
string(SUBSTRING "${digest}" 0 16 digest)
file(WRITE "${OUTPUT}" "#define MFHCA_BUILD_ID 0x${digest}ULL\n")
