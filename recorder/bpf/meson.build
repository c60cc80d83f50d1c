has_programs = host_machine.cpu_family() in ['x86_64', 'aarch64'] and host_machine.endian() == 'little'
if not has_programs or not get_option('bpf')
  recorder_sources += files(has_programs ? 'left_out.c' : 'absent.c')
  subdir_done()
endif

# Nobody is to get the poorer recorder without asking for it.
without_bpf = '\nTo record with tracefs alone: ./run build --no-bpf, or meson setup -Dbpf=false'
libbpf = dependency('libbpf', version: '>= 1.1', include_type: 'system', static: static,
  required: false)
if not libbpf.found()
  error('BPF needs libbpf 1.1 or later.' + without_bpf)
endif
clang = find_program('clang', required: false)
if not clang.found() or run_command(clang, '-target', 'bpf', '-mcpu=v3', '-S', '-xc', '/dev/null',
    '-o', '-', check: false).returncode() != 0
  error('BPF needs a clang that has the bpf target.' + without_bpf)
endif

# For BPF, clang does not look where Debian keeps <asm/types.h>.
multiarch = host_machine.cpu_family() + '-linux-gnu'
includes = meson.get_external_property('sys_root', '') + '/usr/include'
bpf_object = custom_target(
  input: 'programs/programs.c',
  output: 'programs.o',
  depfile: 'programs.d',
  command: [
    clang, '-target', 'bpf', '-mcpu=v3', '-O2', '-g', '-ffreestanding',
    '-Wall', '-Wextra', '-Wno-missing-field-initializers', get_option('werror') ? ['-Werror'] : [],
    host_machine.cpu_family() == 'aarch64' ? ['-DFOR_ARM64'] : [],
    '-I', meson.project_source_root(),
    '-idirafter', libbpf.get_variable('includedir'),
    '-idirafter', includes, '-idirafter', includes / multiarch,
    '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@',
  ],
)

recorder_needs += libbpf
recorder_sources += files(
  'calls.c', 'hooks.c', 'kernel.c', 'programs.c', 'ring.c', 'signs.c', 'source.c', 'stacks.c',
  'texts.c',
)
recorder_sources += custom_target(
  input: bpf_object,
  output: 'generated.c',
  command: [find_program('generate'), '@INPUT@', cc.cmd_array()],
  capture: true,
)
