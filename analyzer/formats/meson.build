stage_sources += files(
  'blob.c', 'content.c', 'cpu_file.c', 'filters.c', 'frame_line.c', 'marks_file.c', 'page.c',
  'recording.c', 'samples_file.c', 'spaces.c', 'stream.c', 'text_lines.c', 'trace_dat.c',
  'trace_dat_pages.c', 'trace_line.c', 'tracing_data.c', 'perf/code.c', 'perf/cursor.c',
  'perf/file.c', 'perf/names.c', 'perf/proto_read.c', 'perf/proto_write.c', 'perf/record.c',
  'perf/sample.c', 'perf/survey.c', 'perf/writer.c',
  'folder_search.c', 'private_folder.c', 'input_source.c', 'unpack.c',
  'printouts.c', 'samples_context.c', 'samples_reader.c',
)
