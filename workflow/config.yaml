# yaml-language-server: $schema=config.schema.yaml
#
# Any setting of docs/configuration.md may stand here, or be given with `--config seeds=5` or
# `--configfile yours.yaml`.
#
# Your own data, as results/<name>/. An entry may override any setting:
#   datasets:
#     photos: path/to/photos
#     shop: {source: shop.csv, label_column: category, seeds: 10}
datasets: {}
