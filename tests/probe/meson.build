# Static, to run in any root; the sanitizers cannot be.
executable('probe',
  'file.c',
  'inject.c',
  'main.c',
  'process.c',
  'socket.c',
  'twin.c',
  c_args: '-fno-sanitize=all',
  link_args: ['-static-pie', '-fno-sanitize=all'],
)
