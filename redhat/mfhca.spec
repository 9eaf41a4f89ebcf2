# SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
Name: mfhca
Version: 0.1.0
Release: 1%{?dist}
Summary: Software InfiniBand adapter for unmodified verbs programs
License: GPL-2.0-only OR Linux-OpenIB
Group: Applications/System
Packager: Mfhca maintainers <maintainers@users.noreply.mfhca.example>
Source: mfhca-%{version}.tar.gz
ExclusiveArch: x86_64 aarch64

BuildRequires: cmake >= 3.18
BuildRequires: gcc
BuildRequires: ninja-build
BuildRequires: pkgconfig(jansson) >= 2.13
BuildRequires: pkgconfig(libibverbs)
Requires: ibverbs-provider-mfhca%{?_isa} = %{version}-%{release}
Recommends: libdeflate%{?_isa}

# The libraries are plug-ins, which nothing links against.
%global __provides_exclude ^libmfhca-.*$

%description
The mfhca command runs verbs programs on a software adapter, without root or a
kernel module. It also serves that adapter to QEMU as a PCI device, and moves
PCI functions to the ib_mfhca kernel module and back. Its self-test checks any
InfiniBand or RoCE device in loopback.

%package -n ibverbs-provider-mfhca
Summary: Provider for libibverbs, for ConnectX-3 and InfiniHost adapters
Requires: libibverbs%{?_isa} >= 39

%description -n ibverbs-provider-mfhca
The user-space half of the mfhca driver. It drives the devices of the ib_mfhca
kernel module, and the software adapter of the mfhca package. It can be
installed beside rdma-core's providers, and takes no device from them unless
asked.

%package dkms
Summary: Kernel module for ConnectX-3 and InfiniHost adapters (DKMS source)
BuildArch: noarch
Requires: dkms
Requires(post): dkms
Requires(preun): dkms

%description dkms
The source of ib_mfhca, which DKMS builds for each installed kernel. The module
takes an adapter from the kernel's own driver only when "mfhca bind" asks.
It drives Mellanox's ConnectX-3 (15b3:1003), InfiniHost III Ex (15b3:6282) and
InfiniHost (15b3:5a44).

%prep
%setup -q

%build
%set_build_flags
cmake -S . -B build -G Ninja -DCMAKE_BUILD_TYPE=None -DBUILD_TESTING=OFF \
    -DCMAKE_INSTALL_PREFIX=%{_prefix} -DCMAKE_INSTALL_LIBDIR=%{_lib}
cmake --build build %{?_smp_mflags}

%install
DESTDIR=%{buildroot} cmake --install build
debian/stage %{buildroot} %{_libdir} %{version}
sed 's/#MODULE_VERSION#/%{version}/' debian/mfhca-dkms.dkms \
    >%{buildroot}%{_usrsrc}/mfhca-%{version}/dkms.conf

# Without the running kernel's headers, DKMS builds when they arrive.
%post dkms
dkms add -m mfhca -v %{version} --rpm_safe_upgrade || :
dkms install -m mfhca -v %{version} || :

%preun dkms
dkms remove -m mfhca -v %{version} --all --rpm_safe_upgrade || :

%files
%doc README.md CHANGELOG.md docs examples
%{_bindir}/mfhca
%{_libdir}/mfhca
%{_datadir}/bash-completion
%{_mandir}/man1/mfhca.1*

%files -n ibverbs-provider-mfhca
%license COPYING.md LICENSES/*
%config(noreplace) %{_sysconfdir}/libibverbs.d/mfhca.driver
%{_libdir}/libibverbs/libmfhca-rdmav*.so
%{_mandir}/man7/mfhca.7*

%files dkms
%license COPYING.md LICENSES/*
%{_usrsrc}/mfhca-%{version}
%{_mandir}/man4/ib_mfhca.4*

%changelog
* Fri Dec 25 2026 Mfhca maintainers <maintainers@users.noreply.mfhca.example> - 0.1.0-1
- Initial release.
