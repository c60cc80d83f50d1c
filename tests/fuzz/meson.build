fuzz_sources = files('binary.c', 'entry.c', 'marks.c', 'runtimes.c', 'settings.c', 'traces.c')
fuzz_needs = [analyzer_parts, recorder_parts]
executable('replay', 'replay.c', fuzz_sources, dependencies: fuzz_needs,
  override_options: ['b_lto=false'], build_by_default: get_option('b_sanitize') != 'none')
executable('fuzz', fuzz_sources, dependencies: fuzz_needs, link_args: '-fsanitize=fuzzer',
  build_by_default: false)
