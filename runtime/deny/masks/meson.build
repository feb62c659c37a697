core_sources += files(
  'cover.c',
  'overlay.c',
  'reservation.c',
  'served_mask.c',
  'shown_file.c',
  'mask_store.c',
)
