core_sources += files(
  'apply.c',
  'cover.c',
  'overlay.c',
  'placeholder.c',
  'vault.c',
)
subdir('view')
