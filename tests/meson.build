workload_sources = files(
  'workloads/births.c', 'workloads/code.c', 'workloads/disk.c', 'workloads/kernel.c', 'workloads/kit.c',
  'workloads/main.c', 'workloads/places.c', 'workloads/servers.c', 'workloads/sockets.c',
  'workloads/spin.c', 'workloads/stages.c', 'workloads/tcp.c', 'workloads/threads.c',
  'workloads/services.c', 'workloads/tiers.c', 'workloads/waits.c',
)
# Built as distributions build their programs: optimised, without frame pointers.
workload = executable('workload', workload_sources,
  c_args: ['-fomit-frame-pointer'],
  include_directories: root,
  dependencies: dependency('threads'),
  override_options: ['b_sanitize=none', 'optimization=2'],
)

executable('generate', 'bench/generate.c', 'bench/forgery.c', 'bench/ring.c',
  dependencies: [common, zstd])
executable('unwinders', 'bench/unwinders.c', dependencies: analyzer_parts, build_by_default: false)

subdir('fuzz')

cunit = dependency('cunit', required: false)
suites = [
  'common/containers', 'common/section', 'common/text',
  'analyzer/causes', 'analyzer/clocks', 'analyzer/messages',
  'analyzer/counters', 'analyzer/forest', 'analyzer/knots', 'analyzer/page',
  'analyzer/paper_graphs', 'analyzer/rust', 'analyzer/symbols', 'analyzer/trace_line', 'analyzer/track',
  'analyzer/unwind', 'analyzer/unwind_tables', 'analyzer/walk',
]
if cunit.found()
  foreach suite : suites
    test(suite,
      executable(suite.underscorify(), suite + '_test.c', dependencies: [analyzer_parts, cunit]),
      env: {'PAPER_GRAPHS': meson.project_source_root() / '..' / 'shared' / 'graphs'},
    )
  endforeach
endif
