core_sources += files(
  'filter.c',
  'seatbelt.c',
)
