stage_sources += files(
  'chart.c', 'drawing.c', 'flame.c', 'histogram.c', 'profile.c',
)
