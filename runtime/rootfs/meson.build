core_sources += files(
  'copy.c',
  'devices.c',
  'enter.c',
  'mounts.c',
  'options.c',
  'rootfs.c',
)
