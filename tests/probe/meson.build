# Static, to run in any root, where it could not be instrumented.
plain = ['-fno-sanitize=all']
if get_option('report_dir') != ''
  plain += ['-fno-profile-instr-generate', '-fno-coverage-mapping']
endif
executable('probe',
  'file.c',
  'inject.c',
  'main.c',
  'process.c',
  'socket.c',
  'twin.c',
  c_args: plain,
  link_args: ['-static-pie', '-fno-sanitize=all'],
)
