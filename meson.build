project('whywait', 'c',
  version: '0.1.0',
  license: 'GPL-2.0-or-later',
  meson_version: '>= 0.61',
  default_options: ['c_std=gnu11', 'warning_level=2', 'optimization=3', 'debug=true',
    'b_lto=true'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DWHYWAIT_VERSION="@0@"'.format(meson.project_version()),
  '-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wvla', '-Wformat-security',
  '-fno-strict-aliasing',
  language: 'c',
)

root = include_directories('.')
zstd = dependency('libzstd')
traceevent = dependency('libtraceevent', include_type: 'system')

subdir('common')
subdir('recorder')
subdir('analyzer')

# Side by side here as when installed: 'whywait record' runs its sibling.
recorder = executable('whywait-record', 'recorder/main.c', dependencies: recorder_parts, install: true)
analyzer = executable('whywait', 'analyzer/cli/main.c', dependencies: analyzer_parts, install: true)

install_headers('common/whywait.h')
install_man(
  'docs/whywait.1', 'docs/whywait-record.1', 'docs/whywait-latency.1',
  'docs/whywait-requests.1', 'docs/whywait-top.1',
  'docs/whywait-bundle.1', 'docs/whywait-diff.1', 'docs/whywait-convert.1',
)

share = get_option('datadir')
import('pkgconfig').generate(name: 'whywait', install_dir: share / 'pkgconfig',
  description: 'Annotations for whywait: one header, and nothing to link')
foreach program : ['whywait', 'whywait-record']
  install_data('docs/completion/bash', rename: program,
    install_dir: share / 'bash-completion/completions')
endforeach
install_data('docs/completion/zsh', rename: '_whywait', install_dir: share / 'zsh/site-functions')

subdir('tests')
