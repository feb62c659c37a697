core_sources += files(
  'cover.c',
  'overlay.c',
  'placeholder.c',
  'stand_in.c',
  'vault.c',
)
