core_sources += files(
  'aliases.c',
  'batch.c',
  'hard_links.c',
  'index.c',
  'link_counts.c',
  'link_search.c',
  'listing.c',
  'mount_list.c',
  'peek.c',
  'tree.c',
  'visit.c',
  'walk.c',
)
