core_sources += files(
  'adoption.c',
  'apply.c',
  'aside.c',
  'cover.c',
  'git_config.c',
  'overlay.c',
  'placeholder.c',
  'repair.c',
  'sentry.c',
  'stand_in.c',
  'survey.c',
  'vault.c',
  'vet.c',
  'watcher.c',
)
subdir('view')
