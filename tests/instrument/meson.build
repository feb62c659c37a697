# What the builds of `tests/run --coverage` and `--sanitize` add to every program. Most of paddock's
# processes can open no file and have no stderr, so both write to a file that the first process maps.
# Its path is compiled in, since engines clear the environment.
if get_option('b_sanitize') == 'none'
  # %c keeps the counters in the file, and %m has all runs of a program share one.
  profile = '-fprofile-instr-generate=' + get_option('report_dir') / '%m%c.profraw'
  add_project_arguments(profile, '-fcoverage-mapping', '-fprofile-update=atomic',
    '-mllvm', '-runtime-counter-relocation',
    language: 'c',
  )
  instrument = declare_dependency(link_args: profile)
else
  instrument = declare_dependency(
    sources: files('sanitizer.c'),
    compile_args: '-DREPORT_FILE="@0@"'.format(get_option('report_dir') / 'sanitizer'),
  )
endif
