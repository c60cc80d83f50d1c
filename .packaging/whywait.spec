# rpmbuild -ta whywait-VERSION.tar.gz [--without analyzer] [--without bpf]
%bcond_without analyzer
%bcond_without bpf

Name:           whywait
Version:        0.1.0
Release:        1%{?dist}
Summary:        Tells which wait limits a program
License:        GPL-2.0-or-later AND MIT AND ISC AND BSD-3-Clause
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  gcc
BuildRequires:  meson >= 0.61
BuildRequires:  pkgconfig(libelf)
BuildRequires:  pkgconfig(libtraceevent)
BuildRequires:  pkgconfig(libtracefs)
BuildRequires:  pkgconfig(libzstd)
BuildRequires:  pkgconfig(zlib)
%if %{with bpf}
BuildRequires:  clang
BuildRequires:  pkgconfig(libbpf) >= 1.1
%endif
%if %{with analyzer}
BuildRequires:  binutils-devel
BuildRequires:  protobuf-c-compiler
BuildRequires:  pkgconfig(igraph) >= 0.10
BuildRequires:  pkgconfig(jansson)
BuildRequires:  pkgconfig(libarchive)
BuildRequires:  pkgconfig(libdebuginfod)
BuildRequires:  pkgconfig(libdw)
BuildRequires:  pkgconfig(liblzma)
BuildRequires:  pkgconfig(libprotobuf-c)
BuildRequires:  pkgconfig(ncursesw)
%endif

Recommends:     whywait-record >= %{version}
Recommends:     elfutils-debuginfod-client
Recommends:     graphviz

%description
Names the wait that holds everything else up, and predicts what a fix is
worth. It reads its own recordings, perf.data, trace.dat and trace text.

%package record
Summary:        Recorder of who waits for whom
License:        GPL-2.0-or-later

%description record
Saves the kernel's scheduler, interrupt and I/O events, and sampled stacks,
for whywait to analyse. It can go alone onto a production host.

%prep
%autosetup

# Plain meson, since not every system's rpm has macros for it.
%build
%{?set_build_flags}
meson setup build --prefix=%{_prefix} --libdir=%{_libdir} --mandir=%{_mandir} -Db_pie=true \
    -Danalyzer=%{?with_analyzer:true}%{!?with_analyzer:false} \
    -Dbpf=%{?with_bpf:true}%{!?with_bpf:false}
meson compile -C build %{?_smp_mflags} whywait-record %{?with_analyzer:whywait}

%install
meson install -C build --no-rebuild --destdir %{buildroot}

%check
test "$(build/whywait-record --version)" = "whywait-record %{version}"
%if %{with analyzer}
build/whywait report fixtures/pipeline | grep '^1. LIMITED: [^;]*compress'
%endif

%if %{with analyzer}
%files
%license LICENSE
%doc README.md docs/*.md docs/*.png
%{_bindir}/whywait
%{_includedir}/whywait.h
%{_datadir}/bash-completion/completions/whywait
%{_datadir}/pkgconfig/whywait.pc
%{_datadir}/whywait/
%{_datadir}/zsh/site-functions/_whywait
%{_mandir}/man1/whywait*.1*
%exclude %{_mandir}/man1/whywait-record.1*
%endif

%files record
%license LICENSE
%{_bindir}/whywait-record
%{_datadir}/bash-completion/completions/whywait-record
%{_mandir}/man1/whywait-record.1*
