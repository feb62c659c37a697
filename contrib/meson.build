datadir = get_option('datadir')

foreach folder : ['apparmor', 'engines', 'examples', 'kubernetes', 'profiles', 'wsl']
  install_subdir(folder, install_dir: datadir / 'paddock')
endforeach
install_subdir('..' / 'docs', install_dir: datadir / 'doc' / 'paddock', strip_directory: true)
install_data('../CHANGELOG.md', install_dir: datadir / 'doc' / 'paddock')

# Podman looks for a runtime by name only where its configuration says, and that is never in a prefix.
if get_option('prefix') in ['/usr', '/usr/local']
  install_data('engines/podman.conf',
    install_dir: '/etc/containers/containers.conf.d',
    rename: 'paddock.conf',
  )
endif

# The version stands in meson.build alone. The tarball's recipes get it here.
meson.add_dist_script('sh', '-ec',
  'cd "$MESON_PROJECT_DIST_ROOT/contrib/packaging"; sed -i "s/@VERSION@/$0/" PKGBUILD paddock.spec',
  meson.project_version(),
)

subdir('manual')
