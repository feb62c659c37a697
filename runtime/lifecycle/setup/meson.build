core_sources += files(
  'setup.c',
  'steps_process.c',
  'steps_tree.c',
)
