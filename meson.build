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

static = get_option('static')
if static
  assert(not get_option('analyzer'), 'only the recorder can be static: add -Danalyzer=false')
  add_project_arguments('-DWHYWAIT_STATIC', '-fPIE', language: 'c')
  add_project_link_arguments('-static-pie', language: 'c')
endif
if get_option('analyzer')
  add_project_arguments('-idirafter' + meson.project_source_root() / '.packaging/include',
    language: 'c')
endif

root = include_directories('.')
share = get_option('datadir')
zstd = dependency('libzstd', static: static)
traceevent = dependency('libtraceevent', include_type: 'system', static: static)

subdir('common')
subdir('recorder')

# Side by side here as when installed: 'whywait record' runs its sibling.
recorder = executable('whywait-record', 'recorder/main.c', dependencies: recorder_parts, install: true)
install_man('docs/whywait-record.1')
install_data('docs/completion/bash', rename: 'whywait-record',
  install_dir: share / 'bash-completion/completions')

if not get_option('analyzer')
  subdir_done()
endif

without_analyzer = '\nTo build the recorder alone: ./run build --recorder-only, or meson setup -Danalyzer=false'
message('What follows is for the analyzer.' + without_analyzer)
# Of its libraries, this is the one that some systems cannot supply.
if not dependency('igraph', version: '>= 0.10', required: false).found()
  error('The analyzer needs igraph 0.10 or later.' + without_analyzer)
endif
subdir('analyzer')
analyzer = executable('whywait', 'analyzer/cli/main.c', dependencies: analyzer_parts, install: true)

install_headers('common/whywait.h')
install_man(
  'docs/whywait.1', 'docs/whywait-latency.1',
  'docs/whywait-requests.1', 'docs/whywait-top.1',
  'docs/whywait-bundle.1', 'docs/whywait-diff.1', 'docs/whywait-convert.1',
)

import('pkgconfig').generate(name: 'whywait', install_dir: share / 'pkgconfig',
  description: 'Annotations for whywait: one header, and nothing to link')
install_data('docs/completion/bash', rename: 'whywait',
  install_dir: share / 'bash-completion/completions')
install_data('docs/completion/zsh', rename: '_whywait', install_dir: share / 'zsh/site-functions')

subdir('tests')
