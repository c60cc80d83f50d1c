stage_sources += files(
  'aliases.c', 'destination.c', 'perf_copy.c', 'perf_scrub.c', 'perf_scrub_header.c', 'raw_scrub.c',
  'recording_copy.c', 'recording_events.c', 'recording_meta.c', 'recording_pages.c', 'recording_samples.c',
)
