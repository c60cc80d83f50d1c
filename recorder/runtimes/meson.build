recorder_sources += files(
  'detect.c', 'dump.c', 'frames.c', 'image.c', 'records.c', 'remote.c', 'runtimes.c', 'subject.c',
)
foreach runtime : ['go', 'hotspot', 'node', 'python']
  subdir(runtime)
endforeach
