stage_sources += files(
  'diff_json.c', 'diff_text.c', 'dot.c', 'dump.c', 'dump_messages.c', 'dump_stacks.c', 'folded.c',
  'html.c', 'json.c',
  'json_findings.c', 'json_hosts.c', 'json_services.c', 'json_values.c', 'latency_json.c', 'latency_text.c',
  'perfetto.c', 'perfetto_packets.c', 'perfetto_threads.c', 'pprof.c', 'prose.c', 'requests_json.c', 'requests_text.c',
  'svg.c', 'text.c', 'text_details.c', 'text_stacks.c', 'text_tails.c', 'top.c',
  'page/graph.c', 'page/time.c', 'page/words.c', 'pictures/chart.c', 'pictures/drawing.c',
  'pictures/flame.c', 'pictures/histogram.c', 'pictures/profile.c', 'words/advice.c',
  'words/comparison.c', 'words/fixes.c', 'words/habits.c', 'words/hosts.c', 'words/names.c', 'words/notes.c',
  'words/remedies.c', 'words/shortening.c', 'words/summary.c', 'words/tail_advice.c',
  'words/tails.c', 'words/tasks.c', 'words/warnings.c', 'words/workers.c',
)
