- platform: template
  sensors: !include_dir_merge_named ../parts
