executable('floor',
  'floor.c',
  c_args: '-fno-sanitize=all',
  link_args: ['-static-pie', '-fno-sanitize=all'],
)
