core_sources += files(
  'config.c',
  'git.c',
  'index.c',
  'repository.c',
  'split_index.c',
)
