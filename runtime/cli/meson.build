core_sources += files(
  'commands.c',
  'options.c',
  'spec.c',
)
