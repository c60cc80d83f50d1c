stage_sources = []
subdir('policy')
subdir('formats')
subdir('input')
subdir('symbols')
subdir('timeline')
subdir('hosts')
subdir('waits')
subdir('graph')
subdir('path')
subdir('predict')
subdir('requests')
subdir('findings')
subdir('report')
subdir('convert')
subdir('cli')

protoc = find_program('protoc-c', 'protoc')
generated = []
foreach folder, names : {'formats/perf': ['perf_data'], 'report': ['pprof', 'perfetto']}
  foreach name : names
    generated += custom_target(
      input: folder / name + '.proto',
      output: [name + '.pb-c.c', name + '.pb-c.h'],
      command: [protoc, '--c_out=@OUTDIR@', '--proto_path=' + meson.current_source_dir() / folder,
        name + '.proto'],
    )
  endforeach
endforeach
install_data('formats/perf/perf_data.proto', install_dir: get_option('datadir') / 'whywait')

page_files = []
foreach name : ['head.html', 'style.css', 'body.html', '../d3/zoom.min.js', 'data.js',
    'quantities.js', 'elements.js', 'address.js', 'steering.js', 'findings.js', 'evidence.js', 'causes.js',
    'latencies.js', 'waterfall.js', 'details.js', 'graph.js', 'lanes.js', 'timeline_layout.js',
    'timeline_picture.js', 'timeline_words.js', 'timeline.js', 'timeline_controls.js', 'flame.js',
    'main.js']
  page_files += files('report/page' / name)
endforeach
generated += custom_target(
  input: page_files,
  output: 'page_files.h',
  command: [find_program('report/page/embed'), '@INPUT@'],
  capture: true,
)

stage_needs = [
  common, zstd, traceevent,
  dependency('igraph', version: '>= 0.10', include_type: 'system'),
  dependency('iconv'),
  dependency('jansson'),
  dependency('libprotobuf-c'),
  dependency('libarchive'),
  dependency('libdw'),
  dependency('libelf'),
  dependency('liblzma'),
  cc.find_library('dl', required: false),
  cc.find_library('iberty'),
  dependency('ncursesw', include_type: 'system'),
  dependency('threads'),
]
stages = declare_dependency(
  link_with: static_library('stages', stage_sources, generated, dependencies: stage_needs),
  dependencies: stage_needs,
)
analyzer_parts = declare_dependency(
  link_with: static_library('commands', cli_sources, dependencies: stages),
  dependencies: stages,
)
