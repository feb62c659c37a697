# It runs in other people's programs, so it is built in one way, whatever this build's options are.
preload = custom_target('preload',
  input: ['preload.c', 'preload_exec.c', 'preflight_hook.c', 'preflight_wrap.c'],
  output: 'libheld.so',
  depend_files: ['preload.h', 'preload_next.h', 'preflight_hook.h'],
  command: [
    cc.cmd_array(), '-shared', '-fPIC', '-Os', '-s', '-nostartfiles', '-D_GNU_SOURCE',
    '-fno-stack-protector', '-Wl,-z,noexecstack', '-I', meson.current_source_dir() / '..',
    '-o', '@OUTPUT@', '@INPUT@',
  ],
)

core_sources += custom_target('library',
  input: preload,
  output: 'library.inc',
  command: as_c_array,
  capture: true,
)

core_sources += files(
  'change.c',
  'library.c',
  'marks.c',
  'preflight_wrap.c',
  'store.c',
)
