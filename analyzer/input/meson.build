stage_sources += files(
  'catalog.c', 'dat_input.c', 'decoder.c', 'format_text.c', 'input.c', 'naming.c',
  'packed_catalog.c', 'packed_decoder.c', 'perf_details.c',
  'perf_formats.c', 'perf_guess.c', 'perf_input.c', 'perf_stacks.c', 'read_ahead.c',
  'recording_input.c', 'text_fields.c', 'text_input.c', 'text_stacks.c',
)
