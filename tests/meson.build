subdir('bench')
subdir('probe')
subdir('unit')
if get_option('fuzz')
  subdir('fuzz')
endif
