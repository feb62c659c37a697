core_sources += files(
  'monitor.c',
  'program.c',
  'shield.c',
)
