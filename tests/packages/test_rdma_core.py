# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
"""scripts/add-to-rdma-core, and the provider as rdma-core builds it."""
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

import roots
from checks import CHIPS, FULL
from guest.host import TOP, output_of
from roots import HOME, USER
from trees import BUILD

OURS = TOP / "providers/mfhca"
ENTRY = "add_subdirectory(providers/mfhca)\n"
LISTS = """set(PACKAGE_VERSION "56.1")
if (HAVE_COHERENT_DMA)
{}add_subdirectory(providers/mlx4)
add_subdirectory(providers/mlx4/man)
endif()
"""

TREE = f"{HOME}/rdma-core"
TARGET = "mfhca-rdmav34"
PLUGIN = f"{TREE}/build/lib/lib{TARGET}.so"
# The bindings are Debian's build of the same source, which takes minutes.
PACKAGES = ("cmake", "dpkg-dev", "gcc", "iproute2", "libc6-dev", "libcmocka0",
            "libjansson4", "libnl-route-3-dev", "ninja-build", "pkgconf",
            "python3-pyverbs", "sparse")
# The warnings, and with cgcc the headers for sparse, are the tree's own.
CONFIGURE = ("cmake -G Ninja -DIOCTL_MODE=both -DENABLE_WERROR=1 -DIN_PLACE=1 "
             "-DNO_PYVERBS=1 -DNO_MAN_PAGES=1")


def add(*arguments):
    return subprocess.run([TOP / "scripts/add-to-rdma-core", *arguments],
                          text=True, capture_output=True)


def contents(directory):
    return {str(path.relative_to(directory)): path.read_bytes()
            for path in directory.rglob("*") if path.is_file()}


class Script(unittest.TestCase):
    """Its tree has only the files that the script looks at."""

    def setUp(self):
        work = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.tree = work / "rdma core"
        for name in ("libibverbs/driver.h", "buildlib/rdma_functions.cmake",
                     "providers/mlx4/mlx4.c"):
            (self.tree / name).parent.mkdir(parents=True)
            (self.tree / name).touch()
        self.lists = self.tree / "CMakeLists.txt"
        self.lists.write_text(LISTS.format(""))
        self.added = self.tree / "providers/mfhca"

    def check_added(self):
        done = add(self.tree)
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        self.assertEqual(self.lists.read_text(), LISTS.format(ENTRY))
        self.assertEqual(sorted(os.listdir(self.added.parent)),
                         ["mfhca", "mlx4"])

    def check_refused(self, message, *arguments):
        before = contents(self.tree)
        done = add(*arguments)
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stderr, f"^add-to-rdma-core: .*{message}")
        self.assertEqual(contents(self.tree), before)

    def test_only_abi_differs(self):
        self.check_added()
        for theirs, ours in (("abi", OURS / "rdma-core/abi"),
                             ("include/mfhca", TOP / "include/mfhca")):
            self.assertEqual(contents(self.added / theirs), contents(ours))
        for path in OURS.glob("*.[ch]"):
            self.assertEqual((self.added / path.name).read_bytes(),
                             path.read_bytes())
        self.assertCountEqual(
            re.findall(r"\S+\.c$", (self.added / "CMakeLists.txt").read_text(),
                       re.M),
            ["abi/register.c", *(path.name for path in OURS.glob("*.c"))])

    def test_a_second_run_touches_nothing(self):
        def times():
            return {path: path.stat().st_mtime_ns
                    for path in (self.lists, *self.added.rglob("*"))}

        self.check_added()
        before = times()
        self.check_added()
        self.assertEqual(times(), before)

    def test_an_older_copy_is_replaced(self):
        self.check_added()
        fresh = contents(self.added)
        (self.added / "qp.c").rename(self.added / "gone.c")
        manifest = self.added / ".added"
        manifest.write_text(manifest.read_text().replace("/qp.c", "/gone.c"))
        self.check_added()
        self.assertEqual(contents(self.added), fresh)

    def test_work_in_the_tree_is_kept(self):
        self.check_added()
        (self.added / "qp.c").write_text("edited")
        (self.added / "abi/my notes").write_text("added")
        self.check_refused("edited or added.*\nabi/my notes\nqp.c\n$",
                           self.tree)
        (self.added / ".added").unlink()
        self.check_refused("not made by this script", self.tree)

    def test_wrong_arguments(self):
        for arguments in [], [""], ["--force"], [self.tree, self.tree]:
            self.check_refused("usage", *arguments)
        for path in self.tree / "missing", self.lists:
            self.check_refused("is not a directory", path)
        self.check_refused("has no CMakeLists.txt", self.tree / "providers")
        self.check_refused("has no libibverbs/driver.h", TOP)

    def test_wrong_trees(self):
        for old, new, message in (("56.1", "44.0", "is rdma-core 44.* 56"),
                                  ("PACKAGE_", "", "names no release"),
                                  ("mlx4)", "mlx9)", "has no line")):
            self.lists.write_text(LISTS.format("").replace(old, new))
            self.check_refused(message, self.tree)


def build_without_us(root):
    root.run("sed -i 'p; s/^deb /deb-src /' /etc/apt/sources.list")
    root.apt("update")
    root.apt("install", *PACKAGES)
    root.run(f"""
        apt-get source rdma-core
        apt-get distclean
        mv rdma-core-*/ {TREE}
        cd {TREE}
        {CONFIGURE} -B build
        ninja -C build ibverbs
        CC=cgcc {CONFIGURE} -B build-sparse
        ninja -C build-sparse kern-abi
        # The tree's headers are links, which lead nowhere outside the root.
        cp -rL build/include {HOME}/include""")


class InDebian13(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.root = cls.enterClassContext(
            roots.prepared("rdma-core-source", 13, build_without_us))
        cls.tree = cls.root.home / "rdma-core"
        output_of(TOP / "scripts/add-to-rdma-core", cls.tree)
        cls.root.run(f"ninja -C {TREE}/build {TARGET}; "
                     f"ninja -C {TREE}/build-sparse build.ninja")
        cls.install()

    @classmethod
    def install(cls):
        """All of our build but its provider, at the same path in the root."""
        [provider] = BUILD.glob(f"lib*/**/lib{TARGET}.so")
        for path in (BUILD / "bin/mfhca",
                     provider.with_name("libmfhca-preload.so"),
                     BUILD / "tests/provider/provider_chips",
                     BUILD / "tests/provider/provider_hardware",
                     TOP / "tests/in-fabric",
                     TOP / "tests/programs/run_pyverbs.py",
                     TOP / "tests/programs/pyverbs_skips.txt"):
            copy = Path(f"{cls.root.path}{path}")
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, copy)
        Path(f"{cls.root.path}{provider}").symlink_to(PLUGIN)
        cls.root.run(f"chmod -R a+rX /{BUILD.parts[1]} /{TOP.parts[1]} {TREE}")

    def as_user(self, command):
        return self.root.run(f"LD_LIBRARY_PATH={TREE}/build/lib {command}",
                             USER)

    def sparse(self, source):
        """gcc would object to the tree's patched copy of this stdlib.h."""
        return self.root.run(f"""
            cd {TREE}/build-sparse
            ninja -t commands {TARGET} | grep ' -c .*/mfhca/{source}$' |
                sed 's/cgcc/& -no-compile/' | sh -e""")

    if FULL:
        def test_it_is_linked_to_the_private_symbols(self):
            imports = self.root.run(f"nm --dynamic --undefined-only {PLUGIN}")
            self.assertIn("verbs_set_ops@IBVERBS_PRIVATE_34", imports)
            self.assertNotIn("dlvsym", imports)

        def test_sparse_is_silent(self):
            self.assertEqual(self.sparse(r".*\.c"), "")

        def test_sparse_sees_byte_order(self):
            source = self.tree / "providers/mfhca/lock.c"
            text = source.read_text()
            self.addCleanup(source.write_text, text)
            source.write_text(f"{text}__be32 wrong = 1;\n")
            self.assertIn("restricted __be32", self.sparse(source.name))

        def test_clang_tidy_on_the_second_abi(self):
            added = self.tree / "providers/mfhca"
            output_of("clang-tidy", f"--config-file={TOP}/.clang-tidy",
                      added / "abi/register.c", "--", "-D_GNU_SOURCE",
                      "-include", "abi/util.h", f"-I{added}",
                      f"-I{added}/include",
                      "-isystem", self.root.home / "include")

        def test_doorbells_on_a_mock_adapter(self):
            """Embedded mode has no UAR, and so no use for util/mmio.h."""
            for topic in "chips", "hardware":
                self.assertIn("[  PASSED  ]", self.as_user(
                    f"'{BUILD}/tests/provider/provider_{topic}'"))

        def test_pyverbs(self):
            for fabric in (*(f"CARD={chip}" for chip in CHIPS),
                           "LINK=ethernet"):
                with self.subTest(fabric):
                    log = self.as_user(
                        f"MFHCA_TEST_{fabric} '{TOP}/tests/in-fabric' "
                        f"'{BUILD}/bin/mfhca' python3 -B "
                        f"'{TOP}/tests/programs/run_pyverbs.py' "
                        f"mfhca0 {TREE}/tests")
                    self.assertRegex(
                        log, rf"(?m)^pyverbs ran on {TREE}/build/lib/"
                             rf"libibverbs\S+ {PLUGIN}$")
                    print(fabric, log.splitlines()[-1], flush=True)


if __name__ == "__main__":
    unittest.main()
