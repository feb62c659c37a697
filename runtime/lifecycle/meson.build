core_sources += files(
  'keeper.c',
  'keeper_confine.c',
  'keeper_process.c',
)
