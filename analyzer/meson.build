stage_sources = files(
  'formats/blob.c', 'formats/content.c', 'formats/cpu_file.c', 'formats/filters.c',
  'formats/frame_line.c', 'formats/marks_file.c', 'formats/page.c', 'formats/recording.c',
  'formats/samples_file.c', 'formats/spaces.c', 'formats/stream.c', 'formats/text_lines.c',
  'formats/trace_dat.c', 'formats/trace_dat_pages.c', 'formats/trace_line.c',
  'formats/tracing_data.c',
  'formats/perf/code.c', 'formats/perf/cursor.c', 'formats/perf/file.c', 'formats/perf/names.c',
  'formats/perf/proto_read.c', 'formats/perf/proto_write.c', 'formats/perf/record.c',
  'formats/perf/sample.c', 'formats/perf/survey.c', 'formats/perf/writer.c',
  'input/catalog.c', 'input/dat_input.c', 'input/decoder.c', 'input/format_text.c', 'input/input.c',
  'input/perf_details.c', 'input/perf_formats.c', 'input/perf_input.c', 'input/perf_stacks.c',
  'input/read_ahead.c', 'input/recording_input.c', 'input/text_fields.c', 'input/text_input.c',
  'input/text_stacks.c',
  'symbols/binary.c', 'symbols/bundle.c', 'symbols/causes.c', 'symbols/causes_rules.c',
  'symbols/causes_table.c', 'symbols/expression.c', 'symbols/instructions.c', 'symbols/jit.c',
  'symbols/kernel_frames.c', 'symbols/objects.c', 'symbols/rules.c', 'symbols/samples.c',
  'symbols/search.c', 'symbols/source.c', 'symbols/stacks.c', 'symbols/store.c',
  'symbols/symbol_table.c', 'symbols/unwind.c', 'symbols/unwind_tables.c',
  'symbols/warnings.c',
  'timeline/builder.c', 'timeline/disks.c', 'timeline/identity.c', 'timeline/interrupts.c',
  'timeline/marks.c', 'timeline/network.c', 'timeline/patches.c', 'timeline/sightings.c',
  'timeline/site_table.c', 'timeline/states.c', 'timeline/timeline.c', 'timeline/track.c',
  'timeline/wakers.c',
  'graph/activities.c', 'graph/cascade.c', 'graph/forest.c', 'graph/graph.c', 'graph/groups.c',
  'graph/idle.c', 'graph/job_sites.c', 'graph/jobs.c', 'graph/knots.c', 'graph/retries.c',
  'graph/selection.c', 'graph/sites.c',
  'diagnose/charge.c', 'diagnose/comparison.c', 'diagnose/counters.c', 'diagnose/coverage.c',
  'diagnose/devices.c', 'diagnose/diagnose.c', 'diagnose/finding.c', 'diagnose/flow_knot.c',
  'diagnose/flows.c', 'diagnose/gain.c', 'diagnose/gaps.c', 'diagnose/habits.c', 'diagnose/hot.c',
  'diagnose/items.c', 'diagnose/latency.c', 'diagnose/latency_order.c', 'diagnose/latency_waits.c',
  'diagnose/ledger.c', 'diagnose/links.c', 'diagnose/location.c', 'diagnose/next_step.c',
  'diagnose/notes.c', 'diagnose/path.c', 'diagnose/phases.c', 'diagnose/progress.c',
  'diagnose/replay.c', 'diagnose/result.c', 'diagnose/route.c', 'diagnose/steps.c', 'diagnose/stopped.c',
  'diagnose/verdict.c', 'diagnose/waits.c', 'diagnose/what_if.c', 'diagnose/wording.c',
  'pictures/chart.c', 'pictures/drawing.c', 'pictures/flame.c', 'pictures/histogram.c',
  'pictures/profile.c',
  'output/diff_json.c', 'output/diff_text.c', 'output/dot.c', 'output/dump.c', 'output/folded.c',
  'output/html.c', 'output/json.c', 'output/json_findings.c', 'output/json_values.c',
  'output/latency_json.c', 'output/latency_text.c', 'output/perfetto.c',
  'output/perfetto_packets.c', 'output/pprof.c', 'output/prose.c', 'output/svg.c', 'output/text.c',
  'output/text_stacks.c', 'output/top.c',
  'output/page/graph.c', 'output/page/time.c', 'output/page/words.c',
  'convert/aliases.c', 'convert/destination.c', 'convert/perf_copy.c', 'convert/perf_scrub.c',
  'convert/perf_scrub_header.c', 'convert/raw_scrub.c', 'convert/recording_copy.c',
  'convert/recording_meta.c', 'convert/recording_pages.c', 'convert/recording_samples.c',
)
cli_sources = files(
  'cli/analysis.c', 'cli/bundle.c', 'cli/convert.c', 'cli/diff.c', 'cli/dump.c', 'cli/latency.c',
  'cli/meter.c', 'cli/record.c', 'cli/report.c', 'cli/report_formats.c', 'cli/top.c',
  'cli/top/analyst.c', 'cli/top/carry.c', 'cli/top/feed.c', 'cli/top/screen.c',
  'cli/top/terminal.c', 'cli/top/watch.c',
)

protoc = find_program('protoc-c')
generated = []
foreach folder, names : {'formats/perf': ['perf_data'], 'output': ['pprof', 'perfetto']}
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
foreach name : ['head.html', 'style.css', 'body.html', 'data.js', 'elements.js', 'findings.js',
    'details.js', 'viewport.js', 'graph.js', 'timeline.js', 'flame.js', 'main.js']
  page_files += files('output/page' / name)
endforeach
generated += custom_target(
  input: page_files,
  output: 'page_files.h',
  command: [find_program('output/page/embed'), '@INPUT@'],
  capture: true,
)

stage_needs = [
  common, zstd, traceevent,
  dependency('igraph', version: '>= 0.10', include_type: 'system'),
  dependency('jansson'),
  dependency('libprotobuf-c'),
  dependency('libdw'),
  dependency('libelf'),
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
