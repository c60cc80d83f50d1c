recorder_sources += files('reader.c')
