cli_sources = files(
  'analysis.c', 'analysis_options.c', 'bundle.c', 'changes.c',
  'convert.c', 'diff.c', 'dump.c', 'latency.c', 'meter.c', 'record.c',
  'report.c', 'report_formats.c', 'requests.c',
  'top.c', 'top/analyst.c', 'top/carry.c', 'top/feed.c',
  'top/screen.c', 'top/terminal.c', 'top/watch.c',
)
