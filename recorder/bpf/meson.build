if host_machine.cpu_family() not in ['x86_64', 'aarch64'] or host_machine.endian() != 'little'
  recorder_sources += files('absent.c')
  subdir_done()
endif

libbpf = dependency('libbpf', version: '>= 1.1', include_type: 'system')
# For BPF, clang does not look where Debian keeps <asm/types.h>.
multiarch = run_command(cc.cmd_array(), '-print-multiarch', check: false).stdout().strip()
includes = meson.get_external_property('sys_root', '') + '/usr/include'
bpf_object = custom_target(
  input: 'programs/programs.c',
  output: 'programs.o',
  depfile: 'programs.d',
  command: [
    find_program('clang'), '-target', 'bpf', '-mcpu=v3', '-O2', '-g', '-ffreestanding',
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
