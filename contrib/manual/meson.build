# The manual pages and completions come from --help, so a cross build needs an emulator for them.
pages = [find_program('pages'), meson.project_version()]
completions = find_program('completions')
emulator = meson.is_cross_build() ? [find_program('exe_wrapper', required: false)] : []

# Each is a command, the file that takes what it prints, and the folder to install that in.
made = [[
  [pages, files('../../spec/sandbox.schema.json')], 'paddock-policy.5', get_option('mandir') / 'man5',
]]
if not meson.is_cross_build() or emulator[0].found()
  foreach program : [paddock, paddock_hook, paddock_review, paddock_audit]
    made += [[[pages, emulator, program], program.name() + '.1', get_option('mandir') / 'man1']]
  endforeach
  foreach program : [paddock, paddock_hook]
    foreach shell, place : {
      'bash': [program.name(), 'bash-completion/completions'],
      'zsh': ['_' + program.name(), 'zsh/site-functions'],
      'fish': [program.name() + '.fish', 'fish/vendor_completions.d'],
    }
      made += [[[completions, shell, emulator, program], place[0], datadir / place[1]]]
    endforeach
  endforeach
endif

foreach file : made
  custom_target('manual ' + file[1],
    command: file[0],
    env: {'PYTHONDONTWRITEBYTECODE': '1'},
    depend_files: 'helptext.py',
    capture: true,
    output: file[1],
    install: true,
    install_dir: file[2],
  )
endforeach
