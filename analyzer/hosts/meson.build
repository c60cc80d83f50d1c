stage_sources += files(
  'agreement.c', 'align.c', 'bounds.c', 'choice.c', 'counterparts.c', 'crossings.c', 'ends.c',
  'host_names.c', 'links.c', 'lookup.c', 'messages.c', 'refusals.c', 'roster.c', 'roster_file.c', 'senders.c',
  'silent.c',
)
stage_sources += files(
  'join.c', 'join_gaps.c', 'join_merge.c', 'join_renumber.c', 'join_tiers.c', 'join_tracks.c', 'join_wires.c',
)
